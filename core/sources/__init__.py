"""The format of sources, and what is news about their entries."""
