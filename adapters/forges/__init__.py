"""Where work is published, checked and merged."""
