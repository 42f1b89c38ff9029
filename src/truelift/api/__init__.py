"""The public functions, each a path through the layers."""
