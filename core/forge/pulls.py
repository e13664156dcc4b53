"""What a hosted forge shows, in the same words for every forge."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from ..hashes import short_hash

Result = Literal["pending", "green", "red", "skipped"]
MAX_BODY = 20_000
UPSTREAM_REFS = "refs/remotes/laneherd-upstream/"
"""Where the base branches of a fork's upstream are fetched to. A clone needs no remote for it."""
_MARK = re.compile(r"^<!-- laneherd:([0-9a-f]{16})(:done)? -->\s*\Z", re.MULTILINE)


class Shown(BaseModel):
    model_config = ConfigDict(frozen=True)


class Site(Shown):
    kind: Literal["github", "gitea"]
    url: str
    """Of its web pages, with no slash at the end."""
    repo: str
    """`owner/name`. It has the base branches and the pull requests."""
    fork: str | None = None
    """The name of `origin`, where that is a fork of `repo`. It has the lanes' branches."""
    is_guest: bool = False
    """The account may not write to `repo`, so its maintainers merge."""

    @property
    def origin(self) -> str:
        return self.fork or self.repo

    @property
    def place(self) -> Self:
        """Without the account's rights, which may change while work is under way."""
        return self.model_copy(update={"is_guest": False})


class ForgeRepository(Shown):
    name: str
    parent: str | None = None
    """Of which it is a fork."""
    may_push: bool
    """The account may. Its token may have fewer rights."""
    is_archived: bool = False


class CheckRun(Shown):
    """The latest run of one check. Two workflows may each have a check of the same name."""

    name: str
    result: Result
    id: str = ""
    """What the adapter finds its log by."""
    url: str = ""
    summary: str = ""
    judged: bool = True
    """False for a red one that was cancelled or could not start, which says nothing about the work."""
    outage: str = ""
    """Why the CI service could not run it to its end, in the service's words."""
    app: int | None = None
    """That has reported it, where the forge says."""
    workflow: str = ""
    """The same for all runs and jobs of one workflow."""
    is_run: bool = False
    """It stands for a workflow's run that has not ended, or has failed, where none of its jobs shows that."""


class RequiredCheck(Shown):
    name: str
    is_glob: bool = False
    app: int | None = None
    """It counts only from this one."""


class Protection(Shown):
    """What a base branch's rules require, whoever may bypass them."""

    checks: tuple[RequiredCheck, ...] = ()
    approvals: int = 0
    conversations: bool = False
    """Everyone's have to be resolved."""
    deployments: tuple[str, ...] = ()
    up_to_date: bool = False
    locked: bool = False
    forbidden_methods: tuple[str, ...] = ()
    unjudged: tuple[str, ...] = ()
    """The rules that only the forge can judge, and those that cannot be read."""


class Removal(Shown):
    """Of a pull request from the forge's own merge queue, unmerged."""

    id: str = ""
    reason: str = ""
    person: str = ""
    """Who did it, unless it was a bot."""
    is_its_fault: bool = False
    """Its checks failed there, or it had a conflict."""


class Remark(Shown):
    """A review, an inline comment or a comment."""

    id: str
    """Unique within its pull request, across the forms."""
    form: Literal["review", "inline", "comment"]
    author: str
    """A bot's ends in `[bot]`."""
    body: str
    """Its last `MAX_BODY` characters."""
    updated: str = ""
    """When it was written or last edited, in ISO 8601. A hash follows, since two edits can share a second."""
    verdict: Literal["approved", "changes requested", "commented", "dismissed"] | None = None
    path: str = ""
    line: int | None = None
    thread: str = ""
    """The same for the inline comments of one conversation."""
    resolved: bool = False
    writer: bool | None = None
    """Whether the author has write access. The watcher finds that out, and no adapter."""


class Preview(Shown):
    """The newest deployment of a head to one environment."""

    environment: str
    result: Result
    url: str = ""


class Pull(Shown):
    number: int
    url: str
    title: str = ""
    author: str = ""
    branch: str
    base: str
    head: str
    state: Literal["open", "merged", "closed"] = "open"
    merged_as: str | None = None
    ended: datetime | None = None
    """When it was merged or closed, by the forge's clock."""
    draft: bool = False
    conflict: bool | None = None
    """None while the forge has not made up its mind."""
    behind: bool = False
    """The base branch's protection wants the base merged in first."""
    review_required: bool = False
    """The base branch's protection wants an approval that is missing."""
    protection: Protection = Protection()
    unsigned: int = 0
    """How many of its commits lack a verified signature that the protection wants."""
    awaits_code_owner: bool = False
    """The protection wants a code owner's review, and one is still asked for it."""
    blocked: bool | None = False
    """The forge's own verdict on the protection. None while it has not made up its mind."""
    from_fork: bool = False
    """Its head is no branch of `origin`."""
    from_upstream: bool = False
    """Its head is a branch of the repository of which `origin` is a fork."""
    has_queue: bool = False
    """The base branch takes merges only through the forge's own merge queue."""
    enqueued: bool = False
    """It is in that queue."""
    checks: tuple[CheckRun, ...] = ()
    """Of `head`."""
    remarks: tuple[Remark, ...] = ()
    """All that were submitted, the oldest first."""
    previews: tuple[Preview, ...] = ()
    """Of `head`, the newest first."""
    stamp: str = ""
    """The adapter's own, by which it tells what it need not read again."""


class Branch(Shown):
    tip: str
    checks: tuple[CheckRun, ...] = ()


class Snapshot(Shown):
    account: str
    """Whose token it was read with."""
    pulls: dict[int, Pull]
    bases: dict[str, Branch]
    mark: Any = None
    """The adapter's own JSON, which its next read gets back."""


class DeployRun(Shown):
    """One try at deploying one commit to one target."""

    id: str
    """A rerun has a new one."""
    commit: str
    result: Result
    """A cancelled one is `skipped`."""
    target: str = ""
    """Empty for a run that has reached none of the targets."""
    event: str = "push"
    url: str = ""
    address: str = ""
    """Where the target can be reached."""


class Description(Shown):
    title: str
    body: str = ""
    draft: bool = False
    labels: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    """Logins, and teams as `org/team`."""


def base_ref(base: str, hosted: bool, forked: bool = False) -> str:
    """With a hosted forge the owner's own branch may be ahead, behind or in use, so it is never what counts."""
    if not hosted:
        return f"refs/heads/{base}"
    return f"{UPSTREAM_REFS}{base}" if forked else f"refs/remotes/origin/{base}"


def base_ref_on(site: Site | None, base: str) -> str:
    return base_ref(base, hosted=site is not None, forked=bool(site and site.fork))


def is_listed(login: str, names: Iterable[str]) -> bool:
    """`x[bot]` and `app/x` name only the bot. A bare `x` names it too, since GraphQL spells it so."""
    login = login.lower()
    for name in (name.lower().removeprefix("@") for name in names):
        if login in (name, f"{name.removeprefix('app/')}[bot]"):
            return True
    return False


def marked(text: str, key: str, *, done: bool = False) -> str:
    """The owner writes from the same account, so only this invisible last line tells our comments from theirs."""
    return f"{text}\n\n<!-- laneherd:{short_hash(key)}{':done' if done else ''} -->"


def mark_of(body: str) -> str | None:
    found = _MARK.search(body)
    return found[0].strip() if found else None


def is_ours(remark: Remark, account: str) -> bool:
    return remark.author.lower() == account.lower() and mark_of(remark.body) is not None


def says_done(remark: Remark, account: str) -> bool:
    return is_ours(remark, account) and ":done" in str(mark_of(remark.body))
