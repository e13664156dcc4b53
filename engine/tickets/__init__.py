"""Goals and tracker boards."""
