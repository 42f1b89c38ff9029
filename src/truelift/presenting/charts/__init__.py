"""The geometry of charts. Templates turn it into HTML and SVG."""
