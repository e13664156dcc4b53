"""A real git repository that sees nobody's configuration."""

import os
import subprocess

import pytest

from laneherd.adapters.git.runner import Git
from support.project import SCANNER_CACHE

ODD_NAMES = ["with space.txt", "line\nbreak.txt", "größe 日本.txt", "[id]*?.txt", "-dash", ":colon", 'quo"te\\']


class Repository:
    def __init__(self, path, env):
        self.path = path
        self.env = env
        self.git = Git(path, env)

    def __call__(self, *args):
        done = subprocess.run(["git", "-C", self.path, *args], env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr + done.stdout
        return done.stdout.rstrip("\n")

    def at(self, path):
        return Repository(self.path / path, self.env)

    def init(self, files):
        self.path.mkdir(parents=True)
        self("init", "--quiet", "--initial-branch=main", "--template=")
        self.commit(files)
        return self

    def write(self, files):
        """None deletes a file."""
        for name, text in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                file.unlink()
            else:
                file.write_bytes(text.encode())

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def commit(self, files):
        self.write(files)
        self("add", "--all")
        self("commit", "--quiet", "--allow-empty", "--message=change")
        return self.head

    def commit_on(self, branch, files):
        """Commit to a branch, new or not, and come back to main."""
        self("switch", *([] if self("branch", "--list", branch) else ["--create"]), branch)
        head = self.commit(files)
        self("switch", "main")
        return head

    def squash(self, branch):
        self("merge", "--squash", branch)
        # With the same message in the same second, it would be the branch's own commit.
        self("commit", "--quiet", "--message=squash")
        return self.head

    def add_submodule(self, url, path):
        self("-c", "protocol.file.allow=always", "submodule", "add", url, path)
        self("-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive")
        return self.commit({})

    @property
    def head(self):
        return self("rev-parse", "HEAD")


@pytest.fixture(name="repo")
def repository(tmp_path):
    """On main, with a.txt and a .gitignore for `*.log` and `.env`."""
    (tmp_path / "gitconfig").write_text("[user]\nname = Owner\nemail = owner@example.com\n[maintenance]\nauto = no\n")
    env = {
        "PATH": os.environ["PATH"],
        "KF_RULE_CACHE_DIR": SCANNER_CACHE,
        "HOME": str(tmp_path),
        "XDG_CONFIG_HOME": str(tmp_path / "config"),
        "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig"),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(tmp_path.parent),
    }
    return Repository(tmp_path / "my shop", env).init({"a.txt": "one\n", ".gitignore": "*.log\n.env\n"})
