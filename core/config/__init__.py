"""The config's format, and what an edit of it means."""
