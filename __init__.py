"""laneherd runs a herd of coding agents on one repository, from plan to merged work."""
