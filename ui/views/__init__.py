"""What the API answers and the commands print."""
