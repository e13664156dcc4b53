"""Takes signed webhooks, which only bring the next read of a forge, a tracker board or a source forward."""
