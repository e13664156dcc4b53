"""The repositories that the engine knows, and their settings."""
