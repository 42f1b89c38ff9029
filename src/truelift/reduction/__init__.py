"""Passes over a unit table that reduce it to summaries."""
