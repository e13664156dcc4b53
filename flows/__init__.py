"""The Prefect flows, each a short shell around a function of the engine."""
