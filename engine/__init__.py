"""Everything that laneherd does, by feature. Nothing here imports Prefect."""
