"""Frozen descriptions of what to analyse. No I/O."""
