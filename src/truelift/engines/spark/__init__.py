"""Spark builds and reduces the unit table on its executors. Only summaries come back."""
