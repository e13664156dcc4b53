"""The records, by subject."""
