"""Files, git, processes, forges and agents."""
