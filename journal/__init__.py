"""The database that records everything, and its migrations."""
