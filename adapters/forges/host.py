"""What the engine asks of a hosted forge's API. Every method may raise `Unreachable` or `Declined`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ...core.config.forge_sections import Method
from ...core.forge.pulls import CheckRun, DeployRun, Description, ForgeRepository, Pull, Remark, Removal, Snapshot
from ...core.tickets.ticket import Issue, OpenPull


@dataclass(frozen=True)
class Log:
    step: str = ""
    """The one that failed."""
    text: str = ""
    """That step's output, or else the whole log, without time stamps."""


@dataclass(frozen=True)
class HeadMoved:
    pass


@dataclass(frozen=True)
class NotYet:
    """The forge is still working out whether it can merge, or the base branch has just moved."""

    reason: str


class Host(Protocol):
    """A read is whole or it raises. A write that is repeated, also after a crash, takes effect once."""

    async def repository(self) -> ForgeRepository: ...

    async def lacking_rights(self, base: str) -> list[str]:
        """What the token itself may not do, worded to follow "may not". Finding out changes nothing."""
        ...

    async def forbidden_methods(self, base: str) -> tuple[str, ...]:
        """By the repository's settings and the branch's protection."""
        ...

    async def read(self, known: Mapping[int, Pull], bases: Sequence[str], mark: Any = None) -> Snapshot:
        """The known pull requests in whatever state, and the account's own open ones.

        `known` has each as it was last read; one with no `stamp` has never been. One that the forge has
        deleted comes back closed. A base branch that does not exist is left out.
        """
        ...

    async def pull(self, number: int) -> Pull:
        """Read anew, relying on nothing that was read before."""
        ...

    async def open_pulls(self) -> list[OpenPull]:
        """Everyone's, but for those from other people's forks."""
        ...

    async def issue(self, number: int) -> Issue | None:
        """None if there is none, or if that number is a pull request's."""
        ...

    async def pulls_into(self, base: str) -> list[int]:
        """Everyone's open ones."""
        ...

    async def open(self, branch: str, base: str, description: Description, *, any_base: bool = False) -> Pull:
        """The open pull request of origin's branch, created if there is none. Only its identity and head are needed.

        With `any_base`, one that goes into another branch counts too.
        """
        ...

    async def retarget(self, number: int, base: str) -> None:
        """Have it go into that branch. This need not start CI. `Declined` if it is not open, or the branch is gone."""

    async def rewrite(self, number: int, edit: Callable[[str], str]) -> None:
        """Its body, from the one that it has now. Nothing is written if that stays the same."""

    async def label(self, number: int, labels: Sequence[str]) -> None:
        """Add to those that it has. One that the repository lacks is created."""

    async def ask_for_review(self, number: int, reviewers: Sequence[str]) -> None:
        """Also from someone who has reviewed before. The pull request's own author is passed over."""

    async def close(self, number: int) -> None: ...

    async def reopen(self, number: int) -> None:
        """`Declined` unless both of its branches exist."""

    async def may_write(self, login: str) -> bool:
        """The account itself may where it has a fork."""
        ...

    async def takes_pushes(self, branch: str) -> bool:
        """False where a push could succeed only since the token may bypass the branch's protection."""
        ...

    async def log(self, check: CheckRun) -> Log:
        """Empty where the forge has none."""
        ...

    async def reply(self, number: int, to: Remark, body: str) -> None:
        """On the thread of an inline comment, else as a comment. `body` is `marked`, and no mark is posted twice."""

    async def resolve(self, number: int, remark: Remark) -> None:
        """Its thread, where the forge lets the account do that."""

    async def merge(self, number: int, head: str, method: Method, title: str, body: str) -> HeadMoved | NotYet | None:
        """Only at `head`. None says that it is merged. `Declined` has the reason of a protected branch."""

    async def enqueue(self, number: int, head: str) -> HeadMoved | NotYet | None:
        """For a pull request that `has_queue`, and only at `head`. None says that it is in the queue, or merged."""

    async def dequeue(self, number: int) -> None:
        """Take it out of the forge's merge queue, if it is there."""

    async def last_removal(self, number: int) -> Removal | None:
        """The last time that it left the queue unmerged."""
        ...

    async def rerun(self, check: CheckRun) -> bool:
        """Run a failed check again. False where the forge cannot."""
        ...

    async def deploys(
        self, base: str, workflow: str, targets: Sequence[str], ended: Collection[str]
    ) -> list[DeployRun]:
        """The workflow's recent runs, the oldest first. Those whose ids are in `ended` may be left out."""
        ...
