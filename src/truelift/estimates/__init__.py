"""Pure functions from summaries to estimates."""
