"""Statistics of a metric's whole distribution, computed from histograms."""
