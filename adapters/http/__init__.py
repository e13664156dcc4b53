"""HTTP to other machines."""
