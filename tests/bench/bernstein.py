"""The 40 phases of `critical_path` on Bernstein, in a throwaway home and with no network.

It gets eight agents, a role for each phase, and the same tests as a quality gate. It tests each branch in its worktree,
one after another.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from subprocess import DEVNULL

from bench.garden_board import AGENT, LANES, TESTS, dependencies, without_overhead
from support.project import Project, clean_environment

INSTALLED = Path(__file__).parents[2] / ".tools/bernstein/bin"
PATIENCE = 1200
ALONE = ("bwrap", "--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "--die-with-parent")

# It reports through the server's API, which spares it the start of Bernstein's own command.
SCRIPTED_AGENT = f"""#!{sys.executable} -S
import os, re, subprocess, sys, time, urllib.request
from pathlib import Path

for bed, task in dict(re.findall(r"### Task \\d+: Dig bed (\\d+) \\(id=(\\w+)\\)", sys.argv[-1])).items():
    with open(Path(__file__).with_name("turns"), "a") as turns:
        print(time.time(), file=turns)
    time.sleep({AGENT})
    Path(f"bed{{bed}}").mkdir(exist_ok=True)
    Path(f"bed{{bed}}/soil.txt").write_text("made\\n")
    subprocess.run(f"git add bed{{bed}} && git commit -qm 'Dig bed {{bed}}'", shell=True)
    headers = {{"Authorization": "Bearer " + os.environ["BERNSTEIN_AUTH_TOKEN"], "Content-Type": "application/json"}}
    url = os.environ["BERNSTEIN_SERVER_URL"] + f"/tasks/{{task}}/complete"
    urllib.request.urlopen(urllib.request.Request(url, b'{{"result_summary": "Dug"}}', headers))
"""


def on_bernstein(needs):
    """The time from its first agent's start to its last merge, the phases that it has merged, and its test runs."""
    with tempfile.TemporaryDirectory() as directory:
        env = clean_environment(Path(directory, "user"))
        project = Project(Path(directory), env)
        (agent := project.stage / "generic-cli").write_text(SCRIPTED_AGENT)
        agent.chmod(0o755)
        (tests := project.stage / "tests").touch()
        # Its plain test_command runs only for changes of Python code.
        gate = {"name": "tests", "condition": "always", "command_override": f"echo >> {tests}; sleep {TESTS}"}
        gates = {"pipeline": [gate | {"required": True}]}
        seed = {"goal": "Dig the beds", "cli": "generic", "model": "scripted", "max_agents": LANES, "catalogs": []}
        project.commit(
            {
                "bernstein.yaml": json.dumps(seed | {"internal_llm_provider": "none", "quality_gates": gates}),
                "plan.yaml": json.dumps({"name": "garden", "stages": [_stage(*each) for each in needs.items()]}),
                ".gitignore": ".laneherd/\n.sdd/\n",
            }
        )
        # It does not merge into the default branch.
        project.git("switch", "--quiet", "--create", "work")
        env |= {"PATH": f"{project.stage}:{INSTALLED}:{env['PATH']}"}
        # With --wait it would stop its server before the last merge.
        run = f"bernstein run plan.yaml --auto-approve; sleep {PATIENCE}"
        with subprocess.Popen([*ALONE, "sh", "-c", run], cwd=project.root, env=env, stdout=DEVNULL) as running:
            while running.poll() is None and _merged(project) < len(needs):
                time.sleep(1)
            running.kill()
        began = float((project.stage / "turns").read_text().split()[0])
        ended = int(project.git("log", "-1", "--format=%ct", "work"))
        return ended - began, _merged(project), tests.read_text().count("\n")


def _merged(project):
    return sum(name.startswith("bed") for name in project.git("ls-tree", "--name-only", "work").split())


def _stage(phase, needs):
    """A role of its own, since Bernstein gives two steps of one role to one agent."""
    step = {"title": f"Dig bed {phase}", "role": f"digger{phase}", "files": [f"bed{phase}/soil.txt"]}
    return {"name": f"bed{phase}", "depends_on": [f"bed{need}" for need in needs], "steps": [step]}


if __name__ == "__main__":
    needs = dependencies()
    took, merged, runs = on_bernstein(needs)
    print(f"{merged} of {len(needs)} phases are merged after {took:.0f} s and {runs} test runs.")
    print(f"The same schedule with no overhead takes {without_overhead(needs)} s.")
