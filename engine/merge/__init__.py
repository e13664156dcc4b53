"""Approvals, the gate and the merge queue."""
