"""The fake GitHub's bare repository, and its three ways to merge."""

import os
import subprocess


class Bare:
    def __init__(self, path):
        self.path = path
        self._merged_trees = {}
        self._env = {
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            **{f"GIT_{role}_NAME": "GitHub" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "github@example.com" for role in ("AUTHOR", "COMMITTER")},
        }
        path.mkdir(parents=True)
        self("init", "--quiet", "--bare", "--initial-branch=main", "--template=")
        self("config", "receive.autogc", "false")

    def __call__(self, *args, at=None, may_fail=False, input=""):
        """Its output, or None for a failure that is allowed."""
        command = ["git", "-C", at or self.path, *args]
        done = subprocess.run(command, env=self._env, input=input, capture_output=True, text=True)
        assert may_fail or done.returncode == 0, done.stderr
        return None if done.returncode else done.stdout.rstrip("\n")

    def branches(self):
        lines = self("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads").splitlines()
        return dict(line.split() for line in lines)

    def contains(self, commit, ancestor):
        return self("merge-base", "--is-ancestor", ancestor, commit, may_fail=True) is not None

    def merged_tree(self, tip, head):
        """None for a conflict."""
        if (tip, head) not in self._merged_trees:
            self._merged_trees[tip, head] = self("merge-tree", "--write-tree", tip, head, may_fail=True)
        return self._merged_trees[tip, head]

    def merge(self, base, tip, head, method, message):
        parents = ["-p", tip, *["-p", head] * (method == "merge")]
        commit = self("commit-tree", *parents, self.merged_tree(tip, head), input=message)
        self("update-ref", f"refs/heads/{base}", commit, tip)
        return commit
