"""What a board does on every hosted forge when origin is a fork. It needs the `hub` fixture."""

import pytest

from laneherd.core.errors import Refusal
from laneherd.core.forge.pulls import Description
from laneherd.engine.doctor.credentials import credentials
from support.tasks import goal_files


class Contributor:
    """Has cloned their fork, which the upstream has since moved past, and has configured no forge."""

    def __init__(self, hub):
        self.hub, self.project, self.stage = hub, hub.project, hub.stage
        self.fork = fork = hub.stage.fork()
        self.stale = hub.tip()
        hub.push({"news.md": "from upstream"})
        self.project.git("remote", "set-url", "origin", fork.address)
        self.project.env |= dict.fromkeys(["GITEA_TOKEN", "GH_ENTERPRISE_TOKEN"], fork.token)
        self.configure()
        self.host = hub.stage.host(site=fork.site, token=fork.token, clock=hub.herd.journal.clock)
        hub.herd.services.forges[fork.site.place, fork.token] = self.host

    def configure(self, **config):
        self.project.configure(watch={"settle": "0s"}, **config)

    def upstream_branches(self):
        return self.project.git("ls-remote", "--heads", self.stage.remote).split()[1::2]

    def push(self, files, branch):
        """To the fork, on top of its branch of that name, or else of its main."""
        git, clone = self.project.git, self.project.stage / "clone"
        git("fetch", "--quiet", self.fork.remote, branch if self.hub.tip(branch) else "main", cwd=clone)
        git("switch", "--quiet", "--detach", "FETCH_HEAD", cwd=clone)
        self.project.commit(files, clone)
        git("push", "--quiet", self.fork.remote, f"HEAD:refs/heads/{branch}", cwd=clone)
        return self.hub.tip(branch)

    async def ci(self, result="green", **details):
        """A real forge takes a moment to bring a fork's push to the upstream."""
        head = self.hub.head()
        await self.hub.until(lambda: head in self.project.git("ls-remote", self.stage.remote, "refs/pull/1/head"))
        await self.hub.ci(result, **details)

    async def is_ready(self):
        await self.ci()
        await self.hub.until(lambda: "waits for a maintainer" in self.hub.herd.lane().reason)


@pytest.mark.anyio
class ForkSuite:
    @pytest.fixture
    def me(self, hub):
        return Contributor(hub)

    async def test_work_starts_from_upstream_goes_to_the_fork_and_ends_when_a_maintainer_merges(
        self, me, hub, herd, project
    ):
        me.configure(pull_request={"labels": ["bot"], "reviewers": ["reviewer"]})
        await herd.start()
        [pushes] = herd.announcement.pushes
        assert f"{me.fork.site.url}/{me.fork.site.fork}" in pushes and f"{hub.stage.site.repo}," in pushes
        branch = hub.pull().branch
        assert project.git("show", f"{hub.tip(branch)}:news.md") == "from upstream"
        assert me.upstream_branches() == ["refs/heads/main"]
        await me.is_ready()
        assert [each.kind for each in herd.inbox] == ["notice"]
        with pytest.raises(Refusal, match="only the maintainers"):
            await herd.merge(1)

        head = hub.head()
        hub.push({"more.md": "x"})
        await herd.poll()
        assert hub.head() == head
        hub.stage.merge_by_hand(1)
        await hub.until(lambda: herd.board.state == "done")
        assert (project.on_main("bed1/soil.txt"), len(project.prompts()), herd.inbox) == ("made", 1, [])
        assert (hub.tip(branch), hub.tip(), project.branches(), project.worktrees()) == ("", me.stale, ["main"], [])

    async def test_a_red_check_and_a_maintainers_review_are_repaired_and_their_push_is_kept(
        self, me, hub, herd, project
    ):
        project.script("build()\nwrite('bed1/soil.txt', f'turn {turn}')\nprint('Reply 1 fixed: done')")
        await herd.start()
        await me.ci("red", log="1 failed")
        await hub.until(lambda: len(project.prompts()) == 2)
        await me.is_ready()
        hub.stage.review(1, "reviewer", "commented", "", [("bed1/soil.txt", 1, "Use loam.")])
        await hub.until(lambda: len(project.prompts()) == 3)
        assert ("1 failed" in project.prompts()[1], "> Use loam." in project.prompts()[2]) == (True, True)
        answers = [each.body for each in (await me.host.pull(1)).remarks if each.author == "stranger" and each.body]
        assert [each.startswith("Changed in") for each in answers] == [True]
        theirs = me.push({"bed1/theirs.txt": "x"}, hub.pull().branch)
        await hub.until(lambda: project.git("rev-parse", hub.pull().branch) == theirs)

    async def test_what_would_ask_at_the_merge_asks_before_anything_is_published(self, me, hub, herd):
        me.configure(approval="merge")
        await herd.start()
        [request] = herd.inbox
        assert f"a pull request on {hub.stage.site.repo}, whose maintainers" in request.text
        assert (hub.stage.pulls(), hub.tip("laneherd/plan-p1-bed-1")) == ([], "")
        assert "before it is published" in herd.announcement.asks[0]
        await herd.decide(request)
        await me.is_ready()
        assert [each.kind for each in herd.inbox] == ["notice"]

    async def test_a_path_that_always_asks_does_so_before_publishing_under_any_policy(self, me, hub, herd):
        me.configure(always_ask=["bed1/**"])
        await herd.start()
        assert ("which always asks" in herd.inbox[0].text, hub.stage.pulls()) == (True, [])

    async def test_with_write_access_upstream_the_queue_merges(self, me, hub, herd, project):
        hub.stage.grant("stranger")
        await herd.start()
        await me.ci()
        await hub.until(lambda: herd.board.state == "done")
        assert (project.merges()[-1], hub.tip(hub.pull().branch)) == ("Garden: P1 Bed 1 (#1)", "")
        assert me.upstream_branches() == ["refs/heads/main"]

    async def test_access_that_is_granted_meanwhile_keeps_the_pull_request(self, me, hub, herd):
        await herd.start()
        await me.is_ready()
        hub.stage.grant("stranger")
        await herd.start()
        await hub.until(lambda: herd.board.state == "done")
        assert [pull.state for pull in hub.stage.pulls()] == ["merged"]

    async def test_neither_our_forks_nor_a_maintainers_pull_request_is_a_strangers(self, me, hub, herd):
        hub.stage.grant("stranger")
        heads = [me.push({"mine.md": "x"}, "mine"), hub.push({"docs.md": "x"}, "docs")]
        await me.host.open("mine", "main", Description(title="Mine"))
        hub.stage.open_by_hand("docs", "Docs", "reviewer")
        for number, head in enumerate(heads, 1):
            hub.stage.check(head, "test", "green")
            await herd.merge(number)
            await hub.until(lambda number=number: hub.pull(number).state == "merged")
        assert herd.inbox == []

    async def test_a_fork_with_commits_of_its_own_publishes_nowhere_until_the_config_chooses(
        self, me, hub, herd, project
    ):
        me.push({"own.md": "x"}, "main")
        with pytest.raises(Refusal, match="the fork's main has commits of its own") as refusal:
            await herd.start()
        assert f"repo: {me.fork.site.fork}" in refusal.value.next and project.prompts() == []
        me.configure(forge={"repo": hub.stage.site.repo})
        await herd.start()
        assert "own.md" not in project.git("ls-tree", "--name-only", hub.head())

    async def test_a_night_is_refused_with_the_way_to_have_it_in_the_fork(self, me, hub, herd):
        with pytest.raises(Refusal, match="--into and --night need a branch") as refusal:
            await herd.start(into="night")
        assert (me.fork.site.fork in refusal.value.next, hub.tip("night")) == (True, "")

    async def test_a_task_is_claimed_in_the_fork_and_is_done_once_upstream_has_it(self, me, hub, herd, project):
        hub.push(goal_files({1: []}))
        project.git("pull", "--quiet", hub.stage.remote, "main")
        await herd.start(goal="spring")
        claims = [project.git("ls-remote", remote, "refs/laneherd/*") for remote in ("origin", hub.stage.remote)]
        assert ("claims/tasks/T-1" in claims[0], claims[1]) == (True, "")
        for number in (1, 2):
            await hub.until(lambda number=number: len(hub.stage.pulls()) == number)
            hub.stage.merge_by_hand(number)
        await hub.until(lambda: herd.board.state == "done")
        assert "status: review" in project.on_main("tasks/T-1.md")

    async def test_doctor_says_where_pull_requests_open(self, me, hub, herd):
        await herd.up()
        [project] = herd.services.environments
        [found] = [each for each in await credentials(herd.services.checkout(project), None) if each.topic == "forge"]
        assert f"pull requests open on {hub.stage.site.repo}, whose maintainers merge them" in found.text
