"""A lane's worktree, its checks and its repairs."""
