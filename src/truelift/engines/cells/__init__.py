"""Rows of logs scattered into a cell for each unit and day, and read back as windows."""
