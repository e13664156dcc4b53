"""Plays a team for the guide to pull requests: a throwaway Gitea on this machine, its CI, and a colleague.

python3 team/team.py up | ci | request-changes FILE COMMENT | approve | down
"""

import ast
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

STATE = Path(__file__).resolve().parents[1] / ".git/team"
REPO = "repos/owner/readability"
SETTINGS = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[service]
DISABLE_REGISTRATION = true
[cron.update_checker]
ENABLED = false
"""


def run(*argv, **how):
    done = subprocess.run(argv, capture_output=True, text=True, **how)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def call(login, path, body=None, method=None):
    team = json.loads((STATE / "team.json").read_text())
    headers = {"Authorization": f"token {team[login]}", "Content-Type": "application/json"}
    request = Request(f"{team['url']}/api/v1/{path}", body and json.dumps(body).encode(), headers, method=method)
    with build_opener(ProxyHandler({})).open(request, timeout=60) as reply:
        return json.loads(reply.read() or "null")


def wait_for(what, look):
    deadline, problem = time.monotonic() + 300, ""
    if sys.stderr.isatty():
        print(f"Waiting for {what}.", file=sys.stderr)
    while time.monotonic() < deadline:
        try:
            if found := look():
                return found
        except OSError as error:
            problem = f" ({error})"
        time.sleep(0.5)
    sys.exit(f"Waited five minutes for {what}{problem}.")


def up():
    """Prints the owner's token."""
    if not shutil.which("gitea"):
        sys.exit("This needs the program gitea on your PATH.")
    if STATE.exists():
        sys.exit("The team is set up already. To start over: python3 team/team.py down")
    if "origin" in run("git", "remote").split():
        sys.exit("This repository has an origin already. Use a fresh sample: laneherd demo --no-start")
    STATE.mkdir(mode=0o700)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (STATE / "app.ini").write_text(SETTINGS.format(port=port))
    gitea = ["gitea", "--config", STATE / "app.ini"]
    env = {"PATH": os.environ["PATH"], "HOME": str(STATE), "GITEA_WORK_DIR": str(STATE)}
    run(*gitea, "migrate", env=env)
    team = {"url": f"http://127.0.0.1:{port}"}
    for login in ("owner", "colleague"):
        person = [f"--username={login}", f"--email={login}@example.com", f"--password={secrets.token_hex()}"]
        said = run(
            *gitea, "admin", "user", "create", *person, "--must-change-password=false", "--access-token", env=env
        )
        team[login] = next(line for line in said.splitlines() if "Access token" in line).split()[-1]
    with (STATE / "output").open("w") as log:
        server = subprocess.Popen([*gitea, "web"], env=env, stdout=log, stderr=log, start_new_session=True)
    (STATE / "team.json").write_text(json.dumps(team | {"pid": server.pid}))
    wait_for("Gitea", lambda: call("owner", "user"))
    call("owner", "user/repos", {"name": "readability", "default_branch": "main"})
    call("owner", f"{REPO}/collaborators/colleague", {"permission": "write"}, "PUT")
    run("git", "remote", "add", "origin", f"{team['url']}/owner/readability.git")
    header = {"GIT_CONFIG_KEY_0": "http.extraHeader", "GIT_CONFIG_VALUE_0": f"Authorization: token {team['owner']}"}
    run("git", "push", "origin", "main", env=os.environ | header | {"GIT_CONFIG_COUNT": "1"})
    call("owner", f"{REPO}/branch_protections", {"rule_name": "main", "required_approvals": 1})
    print(f"origin is now {team['url']}/owner/readability", file=sys.stderr)
    print(team["owner"])


def open_pulls():
    return call("owner", f"{REPO}/pulls?state=open")


def ci():
    """Waits for a commit that it has not checked, and wants a docstring in each function of the package."""

    def unchecked():
        heads = (pull["head"]["sha"] for pull in open_pulls())
        return next((head for head in heads if not call("owner", f"{REPO}/statuses/{head}")), None)

    head = wait_for("a new commit in a pull request", unchecked)
    faults = [
        f"{node.name}() has no docstring"
        for file in run("git", "ls-tree", "--name-only", head, "readability/").splitlines()
        for node in ast.parse(run("git", "show", f"{head}:{file}")).body
        if isinstance(node, ast.FunctionDef) and not ast.get_docstring(node)
    ]
    status = {"context": "docstrings", "state": "failure" if faults else "success", "description": "; ".join(faults)}
    call("owner", f"{REPO}/statuses/{head}", status)
    print(f"CI is red: {status['description']}" if faults else "CI is green")


def review(event, *comments):
    body = "Nearly there." if comments else "Thanks!"
    number = wait_for("a pull request", open_pulls)[0]["number"]
    path = f"{REPO}/pulls/{number}/reviews"
    call("colleague", path, {"event": event, "body": body, "comments": comments})


def down():
    with suppress(OSError):
        team = json.loads((STATE / "team.json").read_text())
        if team["url"] in run("git", "remote", "--verbose"):
            run("git", "remote", "remove", "origin")
        # Only while it answers is the pid still Gitea's.
        call("owner", "user")
        os.killpg(team["pid"], signal.SIGKILL)
    shutil.rmtree(STATE, ignore_errors=True)


os.chdir(STATE.parents[1])
signal.signal(signal.SIGINT, signal.SIG_DFL)
match sys.argv[1:]:
    case ["up"]:
        up()
    case ["ci" | "request-changes" | "approve", *_] if not STATE.exists():
        sys.exit("The team is not set up. First: python3 team/team.py up")
    case ["ci"]:
        ci()
    case ["request-changes", file, comment]:
        review("REQUEST_CHANGES", {"path": file, "new_position": 1, "body": comment})
    case ["approve"]:
        review("APPROVED")
    case ["down"]:
        down()
    case _:
        sys.exit(__doc__)
