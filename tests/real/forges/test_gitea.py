"""The hosted forges' suite on a real Gitea, and what is Gitea's alone."""

import httpx
import pytest

from laneherd.adapters.forges.host import HeadMoved, Log, NotYet
from laneherd.adapters.http.api import Declined, Unreachable
from laneherd.core.forge.pulls import CheckRun, Description, marked
from laneherd.core.recap.markdown import recap_markdown
from laneherd.core.recap.model import Recap, WorkRecap
from support.browser import Page
from support.forges.gitea import SCOPES, Browser, GiteaServer, Proxy, Runner, waited_for
from support.forges.host_suite import BRANCH, HostSuite, Watcher, merged, publish, push, results, saying, until
from support.repository import repository  # noqa: F401

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("gitea")]

WORKFLOW = """\
name: Deploy
on: push
jobs:
  docs:
    runs-on: nowhere
    steps: [{run: make docs}]
  staging:
    runs-on: scripted
    steps: [{name: Install, run: make}, {name: Upload, run: make upload}]
"""


class Clock:
    def __init__(self):
        self.now = 1_000_000

    def __call__(self):
        return self.now

    async def sleep(self, seconds):
        self.now += seconds


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with GiteaServer(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def stage(server):
    return server.stage()


class TestGitea(HostSuite):
    longest_page = 50


@pytest.fixture
def proxy(server):
    with Proxy(server) as proxy:
        yield proxy


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def host(stage, proxy, clock):
    return stage.host(site=stage.site.model_copy(update={"url": proxy.url}), clock=clock, sleep=clock.sleep)


@pytest.fixture
def watcher(host):
    return Watcher(host)


@pytest.fixture
def head(repo, stage):
    """Of pull request 1."""
    publish(repo, stage, BRANCH)
    stage.open_by_hand(BRANCH, "Add b")
    return repo("rev-parse", BRANCH)


def changed(change):
    """An answer for the proxy: Gitea's own, after `change` has been at its JSON."""

    def answer(forward):
        response = forward()
        change(data := response.json())
        return httpx.Response(200, json=data, headers=response.headers)

    return answer


def id_of(remark):
    return remark.id.partition("-")[2]


async def test_changes_that_leave_no_trace_on_the_pull_request_are_seen(stage, watcher, head):
    comment = stage.comment(1, "reviewer", "Gone soon")
    review = stage.review(1, "reviewer", "changes requested", "No", [("b.txt", 1, "Rename"), ("b.txt", 2, "Drop")])
    first = await watcher.pull(1)
    rename, drop = id_of(saying(first, "Rename")), id_of(saying(first, "Drop"))
    [entry] = [each["id"] for each in stage.call("owner", "GET", "issues/1/timeline") if each["type"] == "review"]
    browser = Browser(stage, "reviewer")

    async def bodies():
        return sorted(remark.body for remark in (await watcher.pull(1)).remarks)

    stage.call("reviewer", "DELETE", f"issues/comments/{comment}")
    assert await bodies() == ["Drop", "No", "Rename"]
    browser.post(f"comments/{rename}", content="Rename it", content_version=0)
    assert await bodies() == ["Drop", "No", "Rename it"]
    browser.post(f"comments/{entry}", content="Not yet", content_version=0)
    assert await bodies() == ["Drop", "Not yet", "Rename it"]
    for action, wanted in (("Resolve", ["Drop"]), ("UnResolve", [])):
        browser.post("issues/resolve_conversation", origin="timeline", action=action, comment_id=drop)
        assert [remark.body for remark in (await watcher.pull(1)).remarks if remark.resolved] == wanted
    browser.post(f"comments/{drop}/delete")
    assert await bodies() == ["Not yet", "Rename it"]
    for action, verdict in (("dismissals", "dismissed"), ("undismissals", "changes requested")):
        stage.call("owner", "POST", f"pulls/1/reviews/{review}/{action}", {"message": "Settled"})
        assert saying(await watcher.pull(1), "Not yet").verdict == verdict
    stage.call("reviewer", "DELETE", f"pulls/1/reviews/{review}")
    assert await bodies() == []
    stage.call("owner", "DELETE", "issues/1")
    assert (await watcher.pull(1)).state == "closed"


async def test_a_conversation_is_resolved_with_its_reply_but_not_with_a_later_review(stage, host, proxy, head):
    stage.review(1, "reviewer", "commented", "", [("b.txt", 1, "Rename")])
    asked = saying(await host.pull(1), "Rename")
    await host.reply(1, asked, reply := marked("Renamed", "key"))
    proxy.fail("POST .*/resolve", 204)
    await host.resolve(1, asked)
    assert proxy.count("/resolve") == proxy.count(f"POST .*/pulls/comments/{id_of(asked)}/resolve$") == 1
    browser = Browser(stage, "reviewer")
    browser.post("issues/resolve_conversation", origin="timeline", action="Resolve", comment_id=id_of(asked))
    stage.review(1, "reviewer", "commented", "", [("b.txt", 1, "Still wrong")])
    assert [(r.body, r.thread, r.resolved) for r in (await host.pull(1)).remarks if r.form == "inline"] == [
        ("Rename", asked.thread, True),
        (reply, asked.thread, True),
        ("Still wrong", asked.thread, False),
    ]


async def test_a_pending_review_is_no_remark_and_a_reply_does_not_submit_the_owners(stage, host, head):
    def draft(author, body):
        place = {"side": "proposed", "line": 2, "path": "b.txt", "latest_commit_id": head}
        Browser(stage, author).post("pulls/1/files/reviews/comments", origin="diff", content=body, **place)

    old_side = {"event": "COMMENT", "comments": [{"path": "a.txt", "old_position": 1, "body": "Keep"}]}
    stage.call("reviewer", "POST", "pulls/1/reviews", old_side)
    asked = saying(await host.pull(1), "Keep")
    draft("reviewer", "Thinking")
    draft("owner", first := marked("Interrupted", "first"))
    await host.reply(1, asked, first)
    draft("owner", "Note to self")
    await host.reply(1, asked, second := marked("Kept", "second"))
    assert [(r.body, r.thread) for r in (await host.pull(1)).remarks if r.body] == [
        ("Keep", asked.thread),
        (first, asked.thread),
        (f"On `a.txt:1`:\n\n{second}", ""),
    ]
    assert [review["state"] for review in stage.call("owner", "GET", "pulls/1/reviews")].count("PENDING") == 1


async def test_lists_are_whole_with_a_low_page_cap_behind_a_sub_path(repo, stage, host, proxy):
    publish(repo, stage, BRANCH, "two", "three")
    numbers = [stage.open_by_hand(branch, branch) for branch in (BRANCH, "two", "three")]
    head = repo("rev-parse", BRANCH)
    for n in range(5):
        stage.check(head, f"test {n}", "green")
        stage.deploy(repo.head, "staging", "red")
    # Hidden from us, these two leave the first page of reviews empty.
    for author in ("stranger", "reviewer"):
        stage.call(author, "POST", "pulls/1/reviews", {"body": "Pending"})
    for n in range(3):
        stage.review(1, "owner", "commented", f"Review {n}")
    [*_, entry] = stage.call("owner", "GET", "issues/1/timeline")
    Browser(stage, "owner").post(f"comments/{entry['id']}", content="Edited", content_version=0)
    proxy.params = {"limit": 2}
    for page in range(1, 5):
        proxy.on("/timeline", lambda forward, page=page: forward(page=page, limit=2))
    pulls = (await host.read({}, [])).pulls
    assert (list(pulls), len(pulls[1].checks)) == (numbers, 5)
    assert [remark.body for remark in pulls[1].remarks] == ["Review 0", "Review 1", "Edited"]
    assert pulls[1].url == f"{proxy.url}/{stage.site.repo}/pulls/1"
    assert len({run.id for run in await host.deploys("main", "deploy.yml", [], ())}) == 5


async def test_a_check_that_turns_red_between_two_pages_is_not_lost(repo, stage, host, proxy):
    publish(repo, stage)
    for name in "abc":
        stage.check(repo.head, name, "green")
    await until(lambda: host.read({}, ["main"]), lambda seen: seen.bases)
    proxy.params = {"limit": 2}
    proxy.on(r"/status\?.*page=2", lambda forward: stage.check(repo.head, "a", "red") or forward())
    assert results((await host.read({}, ["main"])).bases["main"]) == [("a", "red"), ("b", "green"), ("c", "green")]


async def test_only_success_is_green(stage, host, proxy, head):
    for state in ("error", "warning", "success"):
        stage.call("owner", "POST", f"statuses/{head}", {"context": state, "state": state})
    assert results(await host.pull(1)) == [("error", "red"), ("success", "green"), ("warning", "red")]
    proxy.on(r"/status\?", changed(lambda data: [each.update(status="novel") for each in data["statuses"]]))
    assert {check.result for check in (await host.pull(1)).checks} == {"pending"}


async def test_a_poll_costs_one_request_for_a_pull_request_without_remarks(stage, watcher, proxy, head):
    async def cost():
        await watcher.until(1, lambda seen: seen.conflict is False)
        proxy.asked.clear()
        await watcher.read()
        return len(proxy.asked)

    assert await cost() == 3 + 1
    stage.comment(1, "reviewer", "Nice")
    assert await cost() == 3 + 2
    stage.review(1, "reviewer", "commented", "Look", [("b.txt", 1, "Here"), ("b.txt", 2, "And here")])
    assert await cost() == 3 + 5


async def test_a_recheck_is_no_conflict(repo, host, watcher, proxy, clock, head):
    async def conflict_after(seconds):
        clock.now += seconds
        proxy.on(r"GET .*/pulls\?", changed(lambda data: data[0].update(mergeable=False)))
        proxy.on(r"GET .*/pulls/1$", changed(lambda data: data.update(mergeable=False)))
        return (await watcher.pull(1)).conflict

    await watcher.until(1, lambda seen: seen.conflict is False)
    proxy.on(r"GET .*/pulls/1$", changed(lambda data: data.update(mergeable=False)), times=2)
    assert (await host.pull(1)).conflict is False
    assert [await conflict_after(0), await conflict_after(1), await conflict_after(60)] == [None, None, True]
    push(repo, "main", {"c.txt": "c"})
    assert await conflict_after(60) is None


async def test_gitea_itself_refuses_a_head_that_moves_at_the_last_moment(repo, stage, host, proxy, head):
    await Watcher(host).until(1, lambda seen: seen.conflict is False)
    proxy.fail("POST .*/merge", 405, json={"message": "Please try again later"})
    assert await host.merge(1, head, "squash", "Add b", "") == NotYet("Please try again later")

    def move_first(forward):
        push(repo, BRANCH, {"c.txt": "unapproved"})
        return waited_for(lambda: (response := forward()).status_code != 405 and response, "the recheck")

    proxy.on("POST .*/merge", move_first)
    assert await host.merge(1, head, "squash", "Add b", "") == HeadMoved()
    assert stage.pulls()[0].state == "open"


async def test_a_token_with_only_write_access_knows_writers_and_required_reviews(server, stage, head):
    host = stage.host(token=server.new_token("reviewer"))
    stage.call("owner", "PUT", "collaborators/stranger", {"permission": "read"})
    stage.protect(reviews=1, up_to_date=True)
    people = {"owner": True, "Reviewer": True, "stranger": False, "nobody": False}
    assert {login: await host.may_write(login) for login in people} == people
    stage.review(1, "stranger", "approved")
    assert (await host.pull(1)).review_required


async def test_in_an_organization_a_team_that_only_reads_may_not_write(repo, server):
    def team(name, code, *members):
        units = {"repo.code": code, "repo.pulls": code, "repo.issues": "read"}
        wish = {"name": name, "permission": "read", "units_map": units, "includes_all_repositories": True}
        made = server.call("owner", "POST", "orgs/acme/teams", wish)
        for member in members:
            server.call("owner", "PUT", f"teams/{made['id']}/members/{member}")

    async def writers(login, *scopes):
        host = stage.host(token=server.new_token(login, [*SCOPES, *scopes]))
        return [each for each in ("colleague", "reviewer", "stranger") if await host.may_write(each)]

    server.add_person("colleague")
    server.call("owner", "POST", "orgs", {"username": "acme"})
    server.call("owner", "POST", "orgs/acme/labels", {"name": "shared", "color": "#ffffff"})
    stage = server.stage("acme")
    team("coders", "write", "reviewer", "colleague")
    assert await writers("reviewer") == ["colleague", "reviewer"]
    team("readers", "read", "stranger")
    assert "stranger" in [user["login"] for user in stage.call("reviewer", "GET", "assignees")]
    assert await writers("owner", "read:organization") == ["colleague", "reviewer"]
    assert await writers("reviewer", "read:organization") == ["colleague", "reviewer"]
    assert "stranger" not in await writers("reviewer")

    publish(repo, stage, BRANCH)
    await stage.host().open(BRANCH, "main", Description(title="Add b"))
    await stage.host().ask_for_review(1, ["acme/coders"])
    await stage.host().label(1, ["shared"])
    assert [each["team"]["name"] for each in stage.call("owner", "GET", "pulls/1/reviews")] == ["coders"]
    assert (stage.pulls()[0].labels, stage.call("owner", "GET", "labels")) == (["shared"], [])
    assert (await stage.host().pull(1)).remarks == ()


async def test_an_actions_job_has_its_log_and_is_a_deploy_run(repo, server, stage, host, proxy):
    async def checks():
        base = (await host.read({}, ["main"])).bases.get("main")
        return base.checks if base else ()

    repo.commit({".gitea/workflows/deploy.yml": WORKFLOW})
    # With a run elsewhere before it, this one's id is not its number.
    repo("push", (other := server.stage()).remote, "main")
    waited_for(lambda: other.call("owner", "GET", "actions/runs")["total_count"], "the other run")
    publish(repo, stage)
    Runner(stage).fail_a_job("installed", "upload refused")
    waiting, failed = await until(checks, lambda seen: [check.result for check in seen] == ["pending", "red"])
    assert await host.log(failed) == Log(text="installed\nupload refused\n")
    step = {"name": "Upload", "conclusion": "failure"} | dict.fromkeys(
        ["started_at", "completed_at"], "2030-01-01T10:01:00Z"
    )
    proxy.on(r"/jobs\?page", changed(lambda data: [job.update(steps=[step]) for job in data["jobs"]]))
    assert await host.log(failed) == Log("Upload", "upload refused\n")
    assert await host.log(waiting) == Log(text="Waiting to run")
    assert await stage.host(token=server.new_token("reviewer")).log(failed) == Log(text=failed.summary)
    assert await host.rerun(failed) is False
    proxy.fail("POST .*/rerun-failed-jobs$", 400, json={"message": "this workflow run is not done"})
    with pytest.raises(Declined, match="409"):
        await host.rerun(failed)
    proxy.fail("POST .*/rerun-failed-jobs$", 201)
    assert await host.rerun(failed) is True
    runs = await host.deploys("main", ".gitea/workflows/deploy.yml", ["staging"], ())
    assert sorted((run.target, run.result) for run in runs) == [("", "pending"), ("staging", "red")]

    elsewhere = CheckRun(
        name="ci", result="red", id=failed.id, url=f"{proxy.url}/ci/actions/runs/99/jobs/0", summary="No"
    )
    assert await host.log(elsewhere) == Log(text="No")
    assert proxy.count("/ci/") == 0

    stage.check(repo.head, failed.name, "pending")
    assert (await host.rerun(failed), await host.rerun(elsewhere), proxy.count("/rerun")) == (True, False, 3)


async def test_a_forks_head_is_the_one_that_can_be_fetched_from_here(repo, server, stage, host, head):
    fork = stage.call("reviewer", "POST", "forks", {})["full_name"]
    remote = f"{server.url}/{fork}.git".replace("://", f"://reviewer:{server.tokens['reviewer']}@")
    for content in ("first", "second"):
        theirs = repo.commit_on(BRANCH, {"c.txt": content})
        repo("push", remote, BRANCH)
        if content == "first":
            stage.open_by_hand(f"reviewer:{BRANCH}", "Theirs", "reviewer")
        pull = await until(lambda: host.pull(2), lambda seen, theirs=theirs: seen.head == theirs)
        assert (pull.from_fork, repo("ls-remote", "origin", "refs/pull/2/head").split()[0]) == (True, theirs)
    ours = await host.pull(1)
    assert (ours.from_fork, ours.head, ours.has_queue) == (False, head, False)


async def test_a_cancelled_job_has_judged_nothing(stage, host, head):
    stage.check(head, "cancelled", "red", "Has been cancelled")
    stage.check(head, "failed", "red", "Failing after 3s")
    assert [check.judged for check in (await host.pull(1)).checks] == [False, True]


async def test_a_deploy_is_told_by_whole_words_and_outlasts_a_long_merge(repo, stage, host):
    deployed = repo.head
    for n in range(25):
        repo.commit_on("long", {"n.txt": str(n)})
    repo("merge", "--no-ff", "--no-edit", "long")
    publish(repo, stage)
    for context in ("DEPLOY: prod-eu", "deploy/production", "deployment / prod", "test / deploy prod"):
        stage.check(deployed, context, "green")
    stage.check(deployed, "deploy / prod (release)", "red", "Has been cancelled")
    runs = await until(lambda: host.deploys("main", "deploy.yaml", ["prod", "prod-eu"], ()))
    assert [(run.target, run.result, run.event) for run in runs] == [
        ("prod-eu", "green", "push"),
        ("", "green", "push"),
        ("prod", "skipped", "release"),
    ]


async def test_an_empty_repository_has_nothing_but_a_missing_one_is_an_outage(stage, host):
    snapshot = await host.read({}, ["main"])
    assert (snapshot.pulls, snapshot.bases, await host.deploys("main", "deploy.yml", [], ())) == ({}, {}, [])
    stage.call("owner", "DELETE", "")
    with pytest.raises(Unreachable, match=stage.site.repo):
        await host.read({}, ["main"])


async def test_a_403_is_a_refusal_with_its_reason(server, stage, host, proxy):
    with pytest.raises(Declined, match=r"403.*scope.*read:user"):
        await stage.host(token=server.new_token("owner", ["write:repository"])).read({}, [])
    proxy.fail(r"/pulls\?", 403, json={"message": "Blocked by policy"})
    with pytest.raises(Declined, match="Blocked by policy"):
        await host.read({}, [])
    assert proxy.count(r"/pulls\?") == 1


async def test_a_429_is_obeyed(host, proxy, clock):
    start = clock.now
    proxy.fail("/user", 429, headers={"retry-after": "4"})
    assert (await host.read({}, [])).account == "owner"
    assert clock.now - start >= 4
    proxy.asked.clear()
    proxy.fail("/pulls", 429, headers={"retry-after": "120"})
    for _ in range(2):
        with pytest.raises(Unreachable, match="rate limit") as refusal:
            await host.read({}, [])
    assert (len(proxy.asked), refusal.value.until) == (1, clock.now + 120)
    clock.now += 120
    assert (await host.read({}, [])).pulls == {}


async def test_a_read_is_whole_or_it_fails(stage, watcher, proxy, head):
    await watcher.read()
    stage.comment(1, "reviewer", "Nice")
    stage.review(1, "reviewer", "commented", "Look", [("b.txt", 1, "Here")])
    for part in (
        r"/pulls\?",
        r"/reviews\?",
        "/timeline",
        r"/reviews/\d+/comments",
        "/1/comments",
        "/branches/",
        r"/status\?",
    ):
        for status, times in ((503, 3), (200, 1)):
            proxy.fail(part, status, times, text="<html>Sign in</html>")
            with pytest.raises(Unreachable):
                await watcher.read()
    proxy.fail("/1/comments", 502, times=2)
    assert sorted(remark.body for remark in (await watcher.pull(1)).remarks) == ["Here", "Look", "Nice"]


@pytest.mark.parametrize("after_effect", [False, True], ids=["before", "after"])
async def test_a_write_that_meets_a_5xx_takes_effect_once(repo, stage, host, proxy, after_effect):
    writes = ["/pulls$", r"shop\d+/labels$", "/1/reviews$", "/1/comments$"]
    for path in (*writes, "/1/labels$", "/requested_reviewers$", "/merge$"):
        proxy.fail(f"POST .*{path}", 502, after_effect=after_effect)
    publish(repo, stage, BRANCH)
    waited_for(lambda: not stage.call("owner", "GET", "")["empty"], "the first push")
    pull = await host.open(BRANCH, "main", Description(title="Add b"))
    await host.label(1, ["herd"])
    stage.review(1, "reviewer", "commented", "Look", [("b.txt", 1, "Here")])
    await host.ask_for_review(1, ["reviewer"])
    for remark in (await host.pull(1)).remarks:
        await host.reply(1, remark, marked("Done", remark.id))
    seen = await Watcher(host).until(1, lambda seen: seen.conflict is False)
    assert sorted(remark.form for remark in seen.remarks if remark.body.startswith("Done")) == ["comment", "inline"]
    assert await merged(host, 1, pull.head) is None
    assert [(p.state, p.labels, p.reviewers) for p in stage.pulls()] == [("merged", ["herd"], ["reviewer"])]
    assert {proxy.count(f"POST .*{path}") for path in writes} == {1 if after_effect else 2}


async def test_a_base_branch_that_git_has_deleted_and_gitea_still_lists_is_absent(repo, stage, server, host):
    publish(repo, stage, "night", "night-2")
    waited_for(lambda: not stage.call("owner", "GET", "")["empty"], "the first push")
    await until(lambda: host.read({}, ["main", "night"]), lambda seen: len(seen.bases) == 2)
    repo(f"--git-dir={server.directory}/repositories/{stage.site.repo}.git", "-c", "core.hooksPath=/dev/null",
         "update-ref", "-d", "refs/heads/night")  # fmt: skip
    assert list((await host.read({}, ["main", "night"])).bases) == ["main"]


def test_gitea_makes_no_link_image_or_heading_of_outside_text_in_a_recap(stage):
    text = "Fixes #1, !1 @reviewer <img src=x> ![i](http://x.test/i.png) www.x.test $a$ ```\n# Forged\n</details>"
    facts = {"title": text, "message": text, "reason": text, "denied": [{"permission": text, "times": 1}]}
    work = WorkRecap(id=1, board_id=1, name="P1", lane="a", state="set aside", **facts)
    body = recap_markdown(Recap(board="plan", board_id=1, project="shop", branch="night", work=[work]))

    def tags(markdown):
        asked = {"Mode": "comment", "Context": stage.site.repo, "Text": markdown}
        signed_in = {"Authorization": f"Bearer {stage.server.tokens['owner']}"}
        return Page(stage.server.http.post("markdown", json=asked, headers=signed_in).raise_for_status().text)

    assert all(tags(text.partition("```")[0]).count(tag) for tag in ("a", "img"))
    shown = tags(body)
    assert (shown.count("img"), shown.count("h1"), shown.count("h3")) == (0, 0, 1) and "Forged" in shown.text
    assert [link for link in shown.links if not link.startswith("#")] == []
