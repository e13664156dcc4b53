import json
import re
import shutil
import subprocess
from pathlib import Path

from support.agents.claude import claude_environment
from support.agents.model_server import ModelServer, Use
from support.engine import Engine

FILE = "docs/plans/add-product-search.md"
PLAN = "# Product search\n\n## Phase 1: Search\n\n- [ ] `search(names, word)` with a test\n"
TEST = "require('assert').deepEqual(require('./search')(['hoe', 'rake'], 'ra'), ['rake'])\n"


def developer(talk):
    def write(name, text):
        return Use("Write", file_path=f"{talk.worktree}/{name}", content=text)

    if "Write a plan" in talk.prompt:
        script = [
            Use("Bash", command='laneherd ask "By name only?"'),
            write(FILE, PLAN),
            Use("Bash", command=f"laneherd validate {FILE}"),
        ]
    else:
        script = [
            write("search.js", "module.exports = (names, word) => names.filter(name => name.includes(word))\n"),
            write("search.test.js", TEST),
            Use("Read", file_path=f"{talk.worktree}/{FILE}"),
            Use("Edit", file_path=f"{talk.worktree}/{FILE}", old_string="[ ]", new_string="[x]"),
            Use("Bash", command="laneherd check"),
        ]
    assert not any(result.failed for result in talk.results), talk.results
    return script[len(talk.results)] if len(talk.results) < len(script) else "Done."


def test_the_readme_takes_a_node_repository_from_init_to_a_merge(tmp_path):
    (root := tmp_path / "shop").mkdir()
    (root / "package.json").write_text(json.dumps({"name": "shop", "scripts": {"test": "node --test"}}))
    with ModelServer(developer) as server:
        env = claude_environment(tmp_path / "user", server.url) | {"EMAIL": "owner@example.com"}
        for name in ("node", "npm"):
            (tmp_path / "user/bin" / name).symlink_to(Path(shutil.which(name)).resolve())
        env |= {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
        engine = Engine(tmp_path / "state", env)

        def sh(line):
            return subprocess.check_output(line, shell=True, cwd=root, env=env, text=True)

        sh("git init -qb main && git add . && git -c user.name=Owner commit -qm Begin")
        try:
            assert "laneherd plan new" in engine.run("init", "--yes", cwd=root).stdout
            assert re.search(r"ok +agent claude +claude 2", engine.run("doctor", "--deep", cwd=root).stdout)
            with engine.spawn("plan", "new", "Add product search", cwd=root) as planning:
                asked = next(line for line in planning.stderr if "Next: laneherd answer" in line)
                engine.run("answer", re.search(r"answer (\d+)", asked)[1], "Yes")
                assert planning.stdout.read().endswith(f"laneherd start {FILE}\n")
            with engine.spawn("start", FILE, "--wait", cwd=root) as board:
                for line in board.stdout:
                    if request := re.search(r"=== request\.approval.*request (\d+)", line):
                        engine.run("approve", request[1])
                    assert not re.search(r"=== request\.(?!approval)", line), line
            assert board.returncode == 0
        finally:
            engine.run("down")
    assert "[x]" in (root / FILE).read_text() and (root / "search.test.js").read_text() == TEST
    assert (sh("git branch"), sh("git status --short --untracked-files=no")) == ("* main\n", "")
