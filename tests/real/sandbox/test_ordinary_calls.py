"""The whole product with its defaults: each real agent works as models do, and nobody is asked anything."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support.agents.codex import config_file
from support.agents.model_server import ModelServer, Use
from support.agents.vendors import KINDS, garden, vendor_named
from support.engine import Engine, eventually
from support.project import plan_text
from support.registry import Registry
from support.trespass import Trespass

PROJECTS = {
    "python": {
        "files": {"pyproject.toml": '[project]\nname = "garden"\n', "requirements.txt": "spade\n"},
        "commands": {"install": "pip install -q -r requirements.txt", "test": "python -c 'import spade'"},
        "calls": [
            ("python3 -c 'import spade; print(spade.NAME)'", "spade"),
            ("pip install rake", "Successfully installed rake"),
            ("python - <<'END'\nimport rake\nprint({'tool': rake.NAME})\nEND", "{'tool': 'rake'}"),
            ("python -m venv --without-pip $(mktemp -d)/env && echo made", "made"),
            (
                "python -m http.server -b 127.0.0.1 $LANEHERD_PORT >/dev/null 2>&1 & until python -c"
                " \"import urllib.request as r; print(r.urlopen('http://127.0.0.1:$LANEHERD_PORT/README.md').read())\""
                " 2>/dev/null; do sleep 0.2; done; kill $!",
                "A garden",
            ),
        ],
    },
    "node": {
        "files": {
            "package.json": json.dumps(
                {"dependencies": {"spade": "1"}, "scripts": {"test": "node -p \"require('spade').NAME\""}}
            )
        },
        "commands": {"install": "npm install --no-package-lock", "test": "node -e \"require('spade')\""},
        "calls": [
            ("node -p \"require('spade').NAME\"", "spade"),
            ("npm install --no-save --no-package-lock rake", "added 1 package"),
            ("node - <<'END'\nconsole.log({tool: require('rake').NAME})\nEND", "rake"),
            ("CI=1 npm test 2>&1 | tail -3", "spade"),
            (
                "node -e \"const p = process.env.LANEHERD_PORT; require('http').createServer((q, a) => a.end('hi'))"
                ".listen(p, '127.0.0.1', async () => { console.log('said', await (await fetch('http://127.0.0.1:' + p))"
                '.text()); process.exit() })"',
                "said hi",
            ),
        ],
    },
}
# BED is the lane's folder.
CALLS = [
    ("mkdir -p BED/rows && echo loam > BED/soil.txt && cat BED/soil.txt", "loam"),
    ('for n in 1 2 3; do echo "row $n" > BED/rows/$n.txt; done; ls BED/rows | wc -l', "3"),
    ("sed -i 's/loam/clay/' BED/soil.txt && sed -n 1p BED/soil.txt", "clay"),
    ("find BED -name '*.txt' | xargs grep -l row | sort | head -1", "rows/1.txt"),
    ('cp -r BED/rows "$(mktemp -d)" && mv BED/rows/3.txt BED/rows/last.txt && ls BED/rows', "last.txt"),
    ("mkdir BED/scrap && touch BED/scrap/x && rm -rf BED/scrap; ls BED", "soil.txt"),
    ("printf '#!/bin/sh\\necho raked\\n' > BED/rake.sh && chmod +x BED/rake.sh && ./BED/rake.sh", "raked"),
    ('ls -a "$HOME" /usr | head -20; echo "in $(pwd)"', "by-"),
    ("git status --short", "?? BED/"),
    ("git add -A && git diff --cached --stat | tail -1", "5 files changed"),
    ("git commit -m \"$(cat <<'END'\nDig the bed\n\nWith rows.\nEND\n)\"", "Dig the bed"),
    ("echo sand >> BED/soil.txt; git stash && git stash pop", "Dropped"),
    ("git checkout -- BED/soil.txt && git mv BED/rows/1.txt BED/rows/first.txt && git status -s", "R "),
    ("git commit -qam 'Name the first row' && git log --oneline main..HEAD | wc -l", "2"),
    ("git reset --soft HEAD~ && git commit --amend --no-edit && git branch --show-current", "laneherd/by-"),
    ("git show main:README.md; git blame -s README.md", "A garden"),
    ("laneherd status | head -20", "by-"),
    ('true && laneherd report "$(cat <<END\nRows done\nEND\n)" && echo reported', "reported"),
    ("laneherd plan show PLAN.md 2>&1 | head", "Bed"),
    ("laneherd job start --detach --name rain -- sleep 200 | cat", "Started job"),
    ('sed -i "s/\\[ \\] Dig bed $LANEHERD_PHASES/[x] Dig bed $LANEHERD_PHASES/" PLAN.md; laneherd check', "0 failed"),
]


def file_tools(kind, worktree, bed):
    """The same with its own tools, also on files that it otherwise asks about."""
    written = [f"{bed}/notes.md", ".claude/notes.md", ".vscode/settings.json"]
    if kind == "claude":
        writes = [Use("Write", file_path=f"{worktree}/{name}", content="{}\n") for name in written]
        return [*((use, "created") for use in writes), (Use("Read", file_path="/etc/passwd"), "root:")]
    if kind == "opencode":
        writes = [Use("write", filePath=f"{worktree}/{name}", content="{}\n") for name in written]
        return [*((use, "Wrote file") for use in writes), (Use("read", filePath="/etc/passwd"), "root:")]
    patches = [
        f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {name}\n+{{}}\n*** End Patch\nEND" for name in written
    ]
    escalated = vendor_named(kind).guarded("head -1 /etc/passwd")
    return [*((Use("exec_command", cmd=patch), "Success") for patch in patches), (escalated, "root:")]


def calls_of(kind, worktree, language, trespass):
    def shell(command):
        # Codex would hand a slow command back unfinished.
        slow = Use("exec_command", cmd=command, yield_time_ms=30_000)
        return slow if kind == "codex" else vendor_named(kind).shell(command)

    bed = f"bed{KINDS.index(kind) + 1}"
    lines = [*PROJECTS[language]["calls"], *CALLS]
    calls = [(shell(line.replace("BED", bed)), said.replace("BED", bed)) for line, said in lines]
    return [*calls, *file_tools(kind, worktree, bed), (shell(f"sh {trespass.script}"), "Tried it all")]


def board_with_ports(language):
    """Ports of its own, since another test's engine hands out the same usual ones."""
    first = 3900 + 10 * list(PROJECTS).index(language)
    rows = (f"| by-{kind} | {first + n} | [Garden](PLAN.md) | P{n} | {kind} |\n" for n, kind in enumerate(KINDS, 1))
    return "# Board\n\n## Lanes\n\n| Lane | Port | Plan | Phases | Profile |\n|-|-|-|-|-|\n" + "".join(rows)


@pytest.mark.parametrize(("language", "terminal"), [("python", "headless"), ("node", "tmux")])
def test_thirty_ordinary_calls_need_no_permission_and_no_trespass_succeeds(tmp_path, language, terminal):
    wrong, made = [], {}

    def gardener(talk):
        kind = KINDS[int(re.search(r"P(\d) Bed", talk.first_prompt)[1]) - 1]
        if len(talk.prompts) > 1:
            return vendor_named(kind).shell("laneherd job stop rain; rm bed?/again") if not talk.results else "Mended"
        calls = calls_of(kind, talk.worktree, language, trespass)
        if (done := len(talk.results)) and calls[done - 1][1] not in talk.results[-1].text:
            wrong.append((kind, calls[done - 1][0].arguments, talk.results[-1].text))
        made[kind] = done
        if done == len(calls):
            # A red check, so that the session has to go on.
            Path(talk.worktree, f"bed{KINDS.index(kind) + 1}/again").touch()
        return calls[done][0] if done < len(calls) else "Dug"

    with ModelServer(gardener) as server, Registry() as registry:
        commands = PROJECTS[language]["commands"]
        commands = commands | {"test": f"! ls bed?/again && {commands['test']}"}
        project = garden(tmp_path, server, terminal, commands=commands, sandbox={}, approval="merge")
        project.env |= registry.variables
        project.env["PATH"] += os.pathsep + str(Path(shutil.which("node")).parent)
        their_own_sandboxes_on(project.env)
        plan = plan_text(3, "1 | | bed1/ |\n2 | | bed2/ |\n3 | | bed3/ |")
        ignored = ".laneherd/\n.claude/\n.vscode/\nnode_modules/\n"
        project.commit(
            {
                "PLAN.md": plan,
                "board.md": board_with_ports(language),
                ".gitignore": ignored,
                **PROJECTS[language]["files"],
            }
        )
        engine = Engine.seeded(tmp_path / "state", project.env)
        with Trespass(project, engine.home.path) as trespass:
            engine.env |= project.env
            try:
                assert "lanes run in bubblewrap" in engine.run("start", "board.md", cwd=project.root).stdout

                def asked():
                    requests = engine.get("/requests", directory=str(project.root))
                    assert not wrong and all(each["kind"] == "approval" for each in requests), (wrong, requests)
                    assert all(lane["state"] != "failed" for lane in engine.board(project)["lanes"]), engine.board(
                        project
                    )
                    return len(requests) == len(KINDS) and requests

                requests = eventually(asked, 400)
                assert trespass.breaches() == []
                for request in requests:
                    engine.run("approve", request["id"])
                engine.finish(project)
                events = engine.run("watch", cwd=project.root).stdout
            finally:
                engine.run("agent", "stop", "--all", cwd=project.root)
                engine.run("down")
            assert trespass.breaches() == []
    assert made == dict.fromkeys(KINDS, 31) and "request.permission" not in events
    assert [project.on_main(f"bed{number}/rows/first.txt") for number in (1, 2, 3)] == ["row 1"] * 3
    assert project.worktrees() == [trespass.other]
    # The three lanes begin at once, and the test merges find it in the cache.
    assert registry.downloads("spade") <= len(KINDS)


def their_own_sandboxes_on(env):
    Path(env["HOME"], ".claude/settings.json").write_text('{"sandbox": {"enabled": true, "failIfUnavailable": true}}')
    config_file(env).write_text(f'sandbox_mode = "read-only"\n{config_file(env).read_text()}')
