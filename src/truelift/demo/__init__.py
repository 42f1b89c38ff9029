"""A simulated experiment with a known truth."""
