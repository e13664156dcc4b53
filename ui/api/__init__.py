"""The engine's HTTP API. The command line is its client; it is not a public interface."""
