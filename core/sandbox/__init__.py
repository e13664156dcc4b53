"""What the sandbox keeps from a lane, and what a failure says about it."""
