"""This user's home and this machine."""
