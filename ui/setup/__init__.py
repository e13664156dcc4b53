"""What `init`, `demo` and the `add` commands ask and write."""
