"""Starting a board, and scheduling its work."""
