"""Files and frames, read as people save them."""
