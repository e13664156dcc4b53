"""The local Prefect server, the worker, the reconciler, and all that the engine does periodically."""
