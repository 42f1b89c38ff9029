"""Results on disk, and SQL over them."""
