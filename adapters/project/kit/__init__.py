"""What `init` puts beside a coordinator: skills, hooks and a status line."""
