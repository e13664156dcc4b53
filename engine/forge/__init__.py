"""Publishing work, and watching the forge."""
