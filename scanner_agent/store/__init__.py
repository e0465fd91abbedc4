"""The state folder: SQLite, captures and migrations."""
