"""The record says truly who decided, whatever the caller has left out."""

import json

from laneherd.adapters.system.coordinators import Coordinators
from support.engine import LANEHERD, eventually
from support.project import plan_text
from support.tasks import goal_files

# What children that an earlier release started do not have either.
UNMARKED = "ulimit -S -f unlimited; "
ORPHAN = "import os, sys, time; os.fork() and os._exit(0); os.setsid(); time.sleep(.1); os.execvp('env', sys.argv[1:])"
AGENT = """
from concurrent.futures import ThreadPoolExecutor
hold()
lines = json.loads((stage / "lines").read_text())
with ThreadPoolExecutor(2) as pool:
    said = [done.stdout + done.stderr for done in pool.map(sh, lines)]
(stage / "said.new").write_text(json.dumps(said))
(stage / "said.new").rename(stage / "said")
hold("end")
build()
"""


def waiting_request(engine, project, name="gate"):
    project.pipeline("steps: [{uses: ask.approval, with: {text: Go?}}]", name)
    run = engine.json("run", name, cwd=project.root)["id"]
    return eventually(lambda: [r for r in engine.get("/requests", directory=str(project.root)) if r["run"] == run])[0]


def test_a_lane_stays_a_lane_whatever_it_drops_and_the_owner_in_its_worktree_stays_the_owner(engine, project, tmp_path):
    project.commit({"PLAN.md": plan_text(1)})
    project.script(AGENT)
    id = waiting_request(engine, project)["id"]
    bare, less = f"env -i LANEHERD_HOME={engine.home.path} {LANEHERD}", "env -u LANEHERD_TOKEN laneherd"
    elsewhere = f"LANEHERD_HOME={tmp_path}/other laneherd"
    refused = [
        f"{less} approve {id}",
        f"{less} approve {id} --as jo --relay 'go on'",
        f"{UNMARKED} cd {project.root} && ({bare} approve {id})",
        f"{UNMARKED} (sleep 0.2; exec {bare} approve {id}) &",
        f'cd /; {LANEHERD.with_name("python")} -S -c "{ORPHAN}" {bare} approve {id}',
        "LANEHERD_TOKEN= laneherd hold --reason mine",
        f"{bare} board",
        f"{bare} env",
        f"{bare} task set T-1 done --root {project.root}/docs",
        f"LANEHERD_HOME={tmp_path}/other {less} sync --agent claude",
    ]
    allowed = {f"{bare} status": "plan: running", f"{elsewhere} down": "The engine was not running"}
    project.write(goal_files({1: []}, under="docs/"))
    (project.stage / "lines").write_text(json.dumps([*refused, *allowed]))
    hook = project.root / ".git/hooks/post-merge"
    hook.write_text(f"#!/bin/sh\n{bare} approve {id} > {project.stage}/hook 2>&1\n")
    hook.chmod(0o755)
    engine.run("start", "PLAN.md", cwd=project.root)
    project.release()
    eventually((project.stage / "said").exists)
    said = dict(zip([*refused, *allowed], json.loads((project.stage / "said").read_text()), strict=True))
    assert {line: text for line, text in said.items() if allowed.get(line, "a lane may not") not in text} == {}

    engine.run("hold", "--reason", "mine", cwd=project.worktrees()[0])
    assert [hold["by"] for hold in engine.get("/boards", directory=str(project.root))["holds"]] == ["owner"]
    engine.run("hold", "--clear", cwd=project.root)
    project.release("end")
    engine.finish(project)
    assert "a lane may not" in (project.stage / "hook").read_text()
    assert [request["id"] for request in engine.get("/requests", directory=str(project.root))] == [id]
    engine.run("cancel", "gate", cwd=project.root)


def test_a_coordinator_that_leaves_its_name_out_is_not_taken_for_the_owner(engine, project):
    def decided_by():
        return engine.get("/decisions", directory=str(project.root))[-1]["by"]

    id, chat = waiting_request(engine, project)["id"], {"CLAUDE_CODE_SESSION_ID": "forgetful"}
    assert "owner's words" in engine.run("approve", id, env={"CODEX_THREAD_ID": "c0de"}, code=1).stderr
    assert "no coordinator" in engine.run("env", env=chat, code=1).stderr
    engine.run("inbox", "--as", "jo", env=chat, cwd=project.root)
    engine.run("reject", id, "--reason", "not yet", env=chat)
    assert decided_by() == "coordinator jo"
    engine.run("approve", waiting_request(engine, project, "second")["id"], "--relay", "go on")
    assert decided_by() == "coordinator unnamed"


def test_the_watch_of_a_chat_that_has_handed_over_leaves_the_reports_to_the_next(engine, project):
    old, new = {"CLAUDE_CODE_SESSION_ID": "old"}, {"CLAUDE_CODE_SESSION_ID": "new"}
    engine.run("up", cwd=project.root)
    with engine.spawn("watch", "--as", "jo", cwd=project.root, env=old) as watch:
        try:
            eventually(lambda: Coordinators(engine.home).is_watched(project.root))
            engine.run("handover", "Over to you", cwd=project.root, env=old)
            waiting_request(engine, project)
            assert watch.communicate(timeout=120)[0] == ""
        finally:
            watch.kill()
    assert "request.approval" in engine.run("watch", "--as", "jo", cwd=project.root, env=new).stdout
    engine.run("cancel", "gate", cwd=project.root)
