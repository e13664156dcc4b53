"""What has happened on a board, with what most needs a look first."""
