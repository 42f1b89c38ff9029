"""Guesses what the columns of unfamiliar logs mean, for `truelift init`."""
