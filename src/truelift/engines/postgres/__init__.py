"""PostgreSQL joins and windows the logs, and streams a row for each unit and day."""
