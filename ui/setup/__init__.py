"""What `init`, `config`, `uninstall` and the `add` commands ask and print."""
