"""A table in memory as a unit table."""
