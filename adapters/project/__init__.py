"""A project's own files."""
