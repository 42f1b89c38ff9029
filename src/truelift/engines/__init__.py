"""The only code that touches raw rows: logs and tables become unit tables."""
