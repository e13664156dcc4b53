"""What may be merged, and when that takes an approval."""
