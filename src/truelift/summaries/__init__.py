"""Small summaries of units that merge exactly."""
