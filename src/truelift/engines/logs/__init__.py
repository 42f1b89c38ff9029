"""The queries that turn logs into units, for every engine."""
