"""Starting programs: their supervision, environment and output."""
