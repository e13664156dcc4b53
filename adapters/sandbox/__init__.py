"""The sandbox of the operating system, and what a lane may do in it."""
