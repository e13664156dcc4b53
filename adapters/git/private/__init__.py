"""The repository as a sandboxed worktree's programs see it.

Git cannot commit without writing beside other branches and other people's objects. So those programs get a repository
of their own, which borrows the real one's objects. Only the worktree's branch, its head and its index are taken back,
and git is never run in it outside the sandbox.
"""
