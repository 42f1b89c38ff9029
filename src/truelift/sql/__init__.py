"""Passes over the SQL in a config: parse, guard, decompose and render."""
