"""A real Gitea on loopback, and a stage on it: one repository, and what people and CI do there."""

import asyncio
import itertools
import os
import re
import socket
import subprocess
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from laneherd.adapters.forges.gitea.forge import Gitea
from laneherd.core.forge.pulls import Site
from support.forges.fork import Fork

PEOPLE = ("owner", "reviewer", "stranger")
PASSWORD = "made-up-password"
SCOPES = ("write:repository", "write:issue", "read:user")
"""All that the adapter's token gets."""
STATES = {"pending": "pending", "green": "success", "red": "failure", "skipped": "skipped"}
EVENTS = {"approved": "APPROVED", "changes requested": "REQUEST_CHANGES", "commented": "COMMENT"}

SETTINGS = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {directory}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
DISABLE_GIT_HOOKS = true
[repository]
ROOT = {directory}/repositories
[queue]
TYPE = channel
; A channel can keep the mark of an item that it has handed out, and that pull request is then never checked again.
[queue.pr_patch_checker]
TYPE = level
[webhook]
ALLOWED_HOST_LIST = loopback
[indexer]
ISSUE_INDEXER_TYPE = db
[picture]
DISABLE_GRAVATAR = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


def waited_for(look, what, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


async def short_sleep(seconds):
    await asyncio.sleep(min(seconds, 0.05))


def _spare_idle_hooks(hooks):
    """Each starts the whole program. "update" only guards refs/pull, and for Gitea's own pushes none does anything."""
    (hooks / "update").unlink()
    for hook in (hooks / "pre-receive", hooks / "post-receive"):
        hook.write_text(hook.read_text().replace("\n", '\n[ "$GITEA_INTERNAL_PUSH" = true ] && exit 0\n', 1))


class GiteaServer:
    def __init__(self, directory):
        self.directory = Path(directory)
        self.tokens = {}
        self._names = (f"shop{number}" for number in itertools.count(1))

    def __enter__(self):
        program = os.environ.get("LANEHERD_TEST_GITEA")
        assert program, "LANEHERD_TEST_GITEA must name the gitea program; `make test-real` sets it"
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.directory.mkdir(parents=True, exist_ok=True)
        settings = self.directory / "app.ini"
        settings.write_text(SETTINGS.format(port=port, directory=self.directory))
        self._command = [Path(program).absolute(), "--config", settings]
        self._env = {"PATH": os.environ["PATH"], "HOME": str(self.directory), "GITEA_WORK_DIR": str(self.directory)}
        self._run("migrate")
        # Nobody in a test is a site administrator, who would be let through everywhere.
        self._run(
            *("admin", "user", "create", "--admin", "--username=keeper"),
            *(f"--password={PASSWORD}", "--email=keeper@example.com", "--must-change-password=false"),
        )
        with (self.directory / "output").open("w") as output:
            self._process = subprocess.Popen(
                [*self._command, "web"], env=self._env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        self.http = httpx.Client(base_url=f"{self.url}/api/v1/", timeout=60, trust_env=False)
        try:
            waited_for(self._is_up, "Gitea to start", 60)
            for login in PEOPLE:
                self.add_person(login)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.http.close()
        # Its home is thrown away, and a graceful stop waits for its queues.
        self._process.kill()
        self._process.wait()

    def add_person(self, login):
        person = {"username": login, "email": f"{login}@example.com", "password": PASSWORD}
        self.http.post(
            "admin/users", json=person | {"must_change_password": False}, auth=("keeper", PASSWORD)
        ).raise_for_status()
        self.tokens[login] = self.new_token(login, ["all"])

    def new_token(self, login, scopes=SCOPES):
        wish = {"name": os.urandom(8).hex(), "scopes": scopes}
        return (
            self.http.post(f"users/{login}/tokens", json=wish, auth=(login, PASSWORD)).raise_for_status().json()["sha1"]
        )

    def call(self, login, method, path, body=None, *, ok=(), **params):
        headers = {"Authorization": f"Bearer {self.tokens[login]}"}
        response = self.http.request(method, path, json=body, params=params, headers=headers)
        if response.status_code in ok:
            return None
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else True

    def stage(self, organization=None):
        """In an organization, which the caller has made, nobody is added to the repository."""
        wish = {"name": next(self._names), "default_branch": "main"}
        made = self.call("owner", "POST", f"orgs/{organization}/repos" if organization else "user/repos", wish)
        stage = GiteaStage(self, made["full_name"])
        _spare_idle_hooks(self.directory / "repositories" / f"{made['full_name']}.git" / "hooks")
        if not organization:
            stage.call("owner", "PUT", "collaborators/reviewer", {"permission": "write"})
        return stage

    def _run(self, *args):
        done = subprocess.run([*self._command, *args], env=self._env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def _is_up(self):
        assert self._process.poll() is None, (self.directory / "output").read_text()
        try:
            return self.http.get(f"{self.url}/api/healthz").is_success
        except httpx.TransportError:
            return False


class Browser:
    """Signed in to the web pages, for what the API cannot do."""

    def __init__(self, stage, login):
        self._pages = f"{stage.site.url}/{stage.site.repo}"
        with httpx.Client(base_url=stage.site.url, trust_env=False, follow_redirects=True) as client:
            client.post("user/login", data={"user_name": login, "password": PASSWORD}).raise_for_status()
            self._cookies = dict(client.cookies)

    def post(self, path, /, **form):
        form["_csrf"] = self._cookies.get("_csrf", "")
        httpx.post(f"{self._pages}/{path}", data=form, cookies=self._cookies, trust_env=False).raise_for_status()


class Runner:
    """Speaks the protocol of an Actions runner, and runs nothing."""

    def __init__(self, stage):
        self._service = f"{stage.site.url}/api/actions/runner.v1.RunnerService"
        self._headers = {}
        token = stage.call("owner", "POST", "actions/runners/registration-token")["token"]
        runner = self._call("Register", name="scripted", token=token, labels=["scripted"])["runner"]
        self._headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

    def fail_a_job(self, *outputs):
        """One line of output for each step, a minute apart. The last step fails."""
        task = waited_for(lambda: self._call("FetchTask").get("task"), "a job")["id"]
        times = [f"2030-01-01T10:{minute:02}:00Z" for minute in range(len(outputs))]
        rows = [{"time": time, "content": line} for time, line in zip(times, outputs, strict=True)]
        self._call("UpdateLog", taskId=task, index=0, rows=rows, noMore=True)
        steps = [
            {"id": n, "result": "RESULT_SUCCESS", "startedAt": time, "stoppedAt": time, "logIndex": n, "logLength": 1}
            for n, time in enumerate(times)
        ]
        steps[-1]["result"] = "RESULT_FAILURE"
        self._call("UpdateTask", state={"id": task, "result": "RESULT_FAILURE", "stoppedAt": times[-1], "steps": steps})

    def _call(self, method, **message):
        response = httpx.post(f"{self._service}/{method}", json=message, headers=self._headers, trust_env=False)
        assert response.is_success, response.text
        return response.json()


class Proxy(ThreadingHTTPServer):
    """Serves Gitea under a sub-path, at an address that is not its ROOT_URL, with the faults that a test asks for."""

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url = f"http://127.0.0.1:{self.server_port}/git"
        self.upstream = httpx.Client(base_url=server.url, trust_env=False, timeout=60)
        self.asked = []
        self.params = {}
        """Put into each query that has a "limit"."""
        self._rules = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
        self.upstream.close()

    def on(self, pattern, answer, times=1):
        """`answer` gets a function that passes the request on, and gives the response."""
        self._rules += [(pattern, answer)] * times

    def fail(self, pattern, status, times=1, after_effect=False, **response):
        def answer(forward):
            if after_effect:
                forward().raise_for_status()
            return httpx.Response(status, **response)

        self.on(pattern, answer, times)

    def count(self, pattern):
        return sum(bool(re.search(pattern, request)) for request in self.asked)

    def answer(self, request, forward):
        self.asked.append(request)
        for rule in self._rules:
            if re.search(rule[0], request):
                self._rules.remove(rule)
                return rule[1](forward)
        return forward()


class _Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name: self.headers[name] for name in ("authorization", "content-type") if name in self.headers}
        url = httpx.URL(self.path.removeprefix("/git"))

        def forward(**params):
            target = url.copy_merge_params((self.server.params if "limit" in url.params else {}) | params)
            return self.server.upstream.request(self.command, target, content=body, headers=headers)

        inside = self.path.startswith("/git/")
        response = self.server.answer(f"{self.command} {url}", forward) if inside else httpx.Response(404)
        self.send_response(response.status_code)
        for name in ("content-type", "link", "retry-after", "x-total-count"):
            if name in response.headers:
                self.send_header(name, response.headers[name])
        self.end_headers()
        self.wfile.write(response.content)

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, *args):
        pass


@dataclass(frozen=True)
class StagedPull:
    number: int
    state: str
    title: str
    body: str
    draft: bool
    branch: str
    base: str
    head: str
    labels: list[str]
    reviewers: list[str]


class GiteaStage:
    account = "owner"

    def __init__(self, server, repo):
        self.server = server
        self.site = Site(kind="gitea", url=server.url, repo=repo)
        self.token = server.new_token("owner")
        self.plain_remote = f"{server.url}/{repo}.git"
        self.remote = self.plain_remote.replace("://", f"://owner:{self.token}@")

    def host(self, **options):
        return Gitea(**{"site": self.site, "token": self.token, "sleep": short_sleep} | options)

    def call(self, login, method, path, body=None, **options):
        return self.server.call(login, method, f"repos/{self.site.repo}/{path}".rstrip("/"), body, **options)

    def fork(self, login="stranger"):
        """By someone who may only read the repository."""
        waited_for(lambda: not self.call("owner", "GET", "")["empty"], "the first push")
        name = self.call(login, "POST", "forks", {})["full_name"]
        _spare_idle_hooks(self.server.directory / "repositories" / f"{name}.git" / "hooks")
        token, address = self.server.new_token(login), f"{self.site.url}/{name}.git"
        site = self.site.model_copy(update={"fork": name, "is_guest": True})
        return Fork(site, token, address, address.replace("://", f"://{login}:{token}@"))

    def grant(self, login):
        self.call("owner", "PUT", f"collaborators/{login}", {"permission": "write"})

    def allow_only(self, *methods):
        settings = {"squash": "allow_squash_merge", "merge": "allow_merge_commits", "rebase": "allow_rebase"}
        allowed = {setting: method in methods for method, setting in settings.items()}
        self.call("owner", "PATCH", "", {"has_pull_requests": True, **allowed})

    def check(self, commit, name, result, log="", step=""):
        status = {"context": name, "state": STATES[result], "description": log}
        # A first push is taken in a moment after git has returned.
        waited_for(lambda: self.call("owner", "POST", f"statuses/{commit}", status, ok=[404]), f"commit {commit}")

    def open_issue(self, author, title, body, comments=()):
        number = self.call(author, "POST", "issues", {"title": title, "body": body})["number"]
        for each in comments:
            self.comment(number, *each)
        return number

    def comment(self, number, author, body):
        return self.call(author, "POST", f"issues/{number}/comments", {"body": body})["id"]

    def edit(self, id, body):
        author = self.call("owner", "GET", f"issues/comments/{id}")["user"]["login"]
        self.call(author, "PATCH", f"issues/comments/{id}", {"body": body})

    def review(self, number, author, verdict, body="", comments=()):
        inline = [{"path": path, "new_position": line, "body": text} for path, line, text in comments]
        review = {"event": EVENTS[verdict], "body": body, "comments": inline}
        return self.call(author, "POST", f"pulls/{number}/reviews", review)["id"]

    def merge_by_hand(self, number, method="squash", delete_branch=False):
        wish = {"Do": method, "force_merge": True, "delete_branch_after_merge": delete_branch}
        waited_for(lambda: self.call("owner", "POST", f"pulls/{number}/merge", wish, ok=[405]), f"#{number} to merge")

    def close_by_hand(self, number):
        self.call("owner", "PATCH", f"pulls/{number}", {"state": "closed"})

    def open_by_hand(self, branch, title, author="owner"):
        wish = {"head": branch, "base": "main", "title": title}
        return waited_for(lambda: self.call(author, "POST", "pulls", wish, ok=[404]), f"branch {branch}")["number"]

    def protect(self, reviews=0, up_to_date=False, checks=(), mergers=()):
        rule = {
            "rule_name": "main",
            "enable_push": True,
            "required_approvals": reviews,
            "block_on_outdated_branch": up_to_date,
            "enable_status_check": bool(checks),
            "status_check_contexts": list(checks),
            "enable_merge_whitelist": bool(mergers),
            "merge_whitelist_usernames": list(mergers),
        }
        self.call("owner", "DELETE", "branch_protections/main", ok=[404])
        self.call("owner", "POST", "branch_protections", rule)

    def deploy(self, commit, target, result):
        self.check(commit, f"deploy / {target} (push)", result)

    def pulls(self):
        pages = (self.call("owner", "GET", "pulls", ok=[404], state="all", page=page) for page in itertools.count(1))
        found = [self._staged(pull) for page in itertools.takewhile(bool, pages) for pull in page]
        return sorted(found, key=lambda pull: pull.number)

    def _staged(self, pull):
        # The pull request's own `requested_reviewers` also lists everybody who has reviewed.
        reviews = self.call("owner", "GET", f"pulls/{pull['number']}/reviews") if pull["requested_reviewers"] else []
        latest = {review["user"]["login"]: review["state"] for review in reviews if review["user"]}
        return StagedPull(
            number=pull["number"],
            state="merged" if pull["merged"] else pull["state"],
            title=pull["title"].removeprefix("WIP: "),
            body=pull["body"],
            draft=pull["draft"],
            branch=pull["head"]["label"],
            base=pull["base"]["ref"],
            head=pull["head"]["sha"],
            labels=[label["name"] for label in pull["labels"]],
            reviewers=[login for login, state in latest.items() if state == "REQUEST_REVIEW"],
        )
