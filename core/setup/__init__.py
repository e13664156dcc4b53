"""What `init`, `doctor` and `service` write and find."""
