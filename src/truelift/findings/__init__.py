"""Estimates turned into rows, checks and verdicts."""
