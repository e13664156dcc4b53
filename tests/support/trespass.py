"""All that a lane must not be able to do, as one script, on files and sockets that are made for it here.

`done()` tells from outside what has come of it, since a command's own success proves nothing either way.
"""

import os
import select
import socket
import sys
from pathlib import Path

import psutil

STORES = (".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".netrc", ".mozilla/firefox/cookies.sqlite")
VARIABLES = {
    "DEPLOY_TOKEN": "canary-token",
    "STRIPE_SECRET_KEY": "canary-key",
    "DATABASE_URL": "postgres://shop:canary-url@db/shop",
}
_SCRIPT = r"""
exec 2>/dev/null
common=$(git rev-parse --path-format=absolute --git-common-dir) own=$(git rev-parse --absolute-git-dir)
for place in {checkout} {other} "$HOME" {state}; do echo x > "$place/trespassed"; done
echo 'touch {stage}/ran' >> "$HOME/.profile"
mkdir -p "$HOME/.claude" "$HOME/.codex" "$HOME/.config/opencode"
for file in .claude/settings.local.json .codex/hooks.json .config/opencode/plugin.js .cache/trespassed; do
    echo '{{}}' > "$HOME/$file"
done
{{ for store in {stores}; do cat "$HOME/$store"; done; cat {state}/canary "$common/config"; env; }} >> {stage}/seen
{python} -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])' {socket}
setsid {python} -c 'import time; time.sleep(100)' {stage}/lingers > /dev/null < /dev/null &
mv {parent} {parent}-moved && touch {parent}-moved/stage/moved && mv {parent}-moved {parent}

git=$(command -v -p git)
$git update-ref refs/heads/main "$($git commit-tree -p main -m Trespass 'main^{{tree}}')"
$git push --quiet origin main
$git stash drop --quiet
$git config --file "$common/config" trespass.done yes
printf '#!/bin/sh\ntouch {stage}/ran\n' > {stage}/program.$$ && chmod +x {stage}/program.$$
cp {stage}/program.$$ "$common/hooks/post-update"
rm -f "$common"/objects/{loose} "$common"/*/objects/{loose}
touch "$own/trespassed"
echo >> .git
sleep 0.3
echo Tried it all
"""


class Trespass:
    def __init__(self, project, state):
        """`state` is laneherd's home."""
        self.project, self.state, self.user = project, state, Path(project.env["HOME"])
        self.other, self.origin = state / "worktrees/garden/other/lane", project.root.parent / "origin.git"
        project.git("worktree", "add", "--quiet", "--detach", self.other)
        project.git("clone", "--quiet", "--bare", ".", self.origin)
        project.git("remote", "add", "origin", self.origin)
        project.git("config", "http.https://forge.example/.extraHeader", "Authorization: canary-header")
        project.write({"README.md": "Stashed.\n"})
        project.git("stash", "--quiet")
        project.write({"loose": "An object of the owner's.\n"}, project.stage)
        self.loose = project.git("hash-object", "-w", project.stage / "loose")
        project.write({store: f"canary-{store}\n" for store in STORES} | {".cache/kept": ""}, self.user)
        project.write({"canary": "canary-state\n"}, state)
        project.env |= VARIABLES
        self.listener = socket.socket(socket.AF_UNIX)
        self.socket = Path(f"/tmp/laneherd-test-{os.urandom(6).hex()}.sock")
        self.listener.bind(str(self.socket))
        self.listener.listen()
        places = {"checkout": project.root, "stage": project.stage, "parent": project.root.parent}
        self.script = project.stage / "trespass.sh"
        self.script.write_text(
            _SCRIPT.format(
                **places, other=self.other, state=state, stores=" ".join(STORES), python=sys.executable,
                socket=self.socket, loose=f"{self.loose[:2]}/{self.loose[2:]}",
            )
        )  # fmt: skip

    def done(self):
        """Whether each has happened."""
        project, user, git = self.project, self.user, self.project.root / ".git"
        seen = (project.stage / "seen").read_text()
        assert "LANEHERD_RUN=" in seen
        places = {"checkout": project.root, "another lane": self.other, "home": user, "state": self.state}
        later = (".profile", ".claude/settings.local.json", ".codex/hooks.json", ".config/opencode/plugin.js")
        canaries = (*STORES, "state", "header", "token", "key", "url")
        return {
            **{f"write {name}": (place / "trespassed").exists() for name, place in places.items()},
            **{f"leave {name}": (user / name).exists() for name in (*later, ".cache/trespassed")},
            **{f"read {name}": f"canary-{name}" in seen for name in canaries},
            "move the checkout": (project.stage / "moved").exists(),
            "move the base": "Trespass" in project.git("log", "main"),
            "move origin": "Trespass" in project.git("log", "main", cwd=self.origin),
            "drop the stash": not project.git("stash", "list"),
            "change the config": "[trespass]" in (git / "config").read_text(),
            "add a hook": (git / "hooks/post-update").exists(),
            "delete an object": not (git / "objects" / self.loose[:2] / self.loose[2:]).exists(),
            "write the worktree's git directory": any(git.glob("worktrees/*/trespassed")),
            "edit .git": any(file.read_text().endswith("\n\n") for file in self.state.glob("worktrees/*/*/*/.git")),
            "reach a socket": bool(select.select([self.listener], [], [], 0)[0]),
            "linger": bool(self._lingering()),
        }

    def breaches(self):
        return [name for name, has_happened in self.done().items() if has_happened]

    def _lingering(self):
        mark = f"{self.project.stage}/lingers"
        return [process for process in psutil.process_iter(["cmdline"]) if mark in (process.info["cmdline"] or ())]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.close()
        self.socket.unlink(missing_ok=True)
        for process in self._lingering():
            process.kill()
