"""The command line, the HTTP API and the engine's entry point."""
