"""A result shown to people. Computes no statistic."""
