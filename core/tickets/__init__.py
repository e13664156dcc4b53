"""Task files, goals and tracker boards."""
