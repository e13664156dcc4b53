"""Sets a project or a machine up: what `init`, `uninstall`, `sync`, `demo` and the `add` commands write."""
