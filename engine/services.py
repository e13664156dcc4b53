"""What every flow and step in the engine shares."""

import hmac
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path

import httpx
from filelock import AsyncFileLock

from ..adapters.backlogs.protocol import BacklogSnapshot
from ..adapters.forges.host import Host
from ..adapters.git.merging import Change
from ..adapters.git.reverts import Reverts
from ..adapters.http.api import Unreachable
from ..adapters.project.checkout import Checkout
from ..adapters.project.settings_copy import unpack
from ..adapters.system.file_stamps import FileStamps
from ..adapters.system.home import PAGES, Home
from ..adapters.system.sleep import SleepLog
from ..adapters.trackers.protocol import Tracker
from ..core.config.loosening import Accepted, Json
from ..core.config.webhooks_section import Webhooks
from ..core.errors import Refusal
from ..core.forge.pulls import Site
from ..core.inbox.channels import Channel
from ..core.webhooks.tally import Tally
from ..journal import hosts
from ..journal.accepted_settings import accepted_of, is_in_force
from ..journal.db.database import Journal
from ..sources.listing import Memory


@dataclass
class BaseMemory:
    """What spares git commands when a project's base branches are looked at."""

    seen: dict[str, object] = field(default_factory=dict[str, object])
    """By ref, the stamps of its files and the merges that were looked for in it."""
    rest: tuple[object, FileStamps] | None = None
    """What the journal and git's folders showed before the last look. While they still do, nothing has moved."""
    confirmed_at: object = None
    """The state of the whole journal in which that rest was last found to hold."""
    reverts: Reverts = field(default_factory=Reverts)


class Services:
    """The home, the journal, and what the engine keeps only in memory."""

    def __init__(
        self, home: Home, journal: Journal, owner_token: str, stored_secret: Callable[[str], Awaitable[str | None]]
    ) -> None:
        self.home = home
        self.journal = journal
        self.owner_token = owner_token
        self.stored_secret = stored_secret
        self.sleep_log = SleepLog(home.path / "sleeps.json", journal.clock)
        self.environments: dict[str, Mapping[str, str]] = {}
        """What each project's caller handed over. It is never written down."""
        self.alarm_channels: dict[str, tuple[str, Sequence[Channel]]] = {}
        """By project, its name and the channels that hear of a crash loop."""
        self.keep: Callable[[], None] = lambda: None
        """Gives the watchdog a copy of those two at once, which it otherwise gets within a second."""
        self.secrets_read = frozenset[str]()
        """The values, to keep them out of the log."""
        self.forges: dict[tuple[Site, str], Host] = {}
        """By site and token, since each remembers its rate limit."""
        self.memories: dict[str, tuple[str, float, Memory]] = {}
        """By source: a digest of its file and secrets, when it was last read afresh, and what spares requests since."""
        self.channels: dict[str, dict[str, Channel]] = {}
        """By project and name, as the config last had them when it could be read."""
        self.trackers: dict[str, tuple[str, Tracker]] = {}
        """By board file, with a digest of it and its secrets, since each remembers its rate limit."""
        self.backlog_snapshots: dict[int, BacklogSnapshot] = {}
        """By board, what its tracker or its remote showed last."""
        self.backlog_cues: dict[int, object] = {}
        """By board, a token for the latest webhook that no read of its tracker has followed yet."""
        self.webhooks: dict[str, Webhooks] = {}
        """By project, of those that take any here."""
        self.deliveries = Tally()
        self.unmerged: dict[int, tuple[str, set[Change]]] = {}
        """By board, a tip of its base, and the waiting work that was not merged there."""
        self.bases: dict[str, BaseMemory] = {}
        """By project."""
        self.pipelines: dict[str, tuple[object, Json]] = {}
        """By project, what its pipelines were last read from, and the definitions of those that carry work."""

    async def secret(self, project: str, name: str) -> str | None:
        try:
            value = self.checkout(project).env.get(name) or await self.stored_secret(name)
        except httpx.HTTPError:
            raise Unreachable(f"the secret {name} cannot be read while Prefect's server does not answer") from None
        if value:
            self.secrets_read |= {value}
        return value

    def checkout(self, project: str) -> Checkout:
        with self.journal.read() as tx:
            root, copy = Path(hosts.root_here(tx, project)), None
            for (digest,) in () if hosts.schedules(tx, project) else tx.settings.values("digest", id=project):
                if not (copy := self.home.directory("settings") / project / digest).exists():
                    unpack(tx.settings.get(project).files, copy)
        return Checkout(root, self.environments.get(project, os.environ), copy, partial(self._in_force, project))

    def _in_force(self, project: str) -> Accepted | None:
        with self.journal.read() as tx:
            return accepted_of(tx, project) if is_in_force(tx, project) else None

    def public_url(self, project: str) -> str | None:
        """Of the dashboard."""
        try:
            return self.checkout(project).config().dashboard.url
        except Refusal:
            return None

    def pages(self, project: str) -> str | None:
        """Where links to the dashboard begin."""
        endpoints = self.home.endpoints()
        return (origin := self.public_url(project) or (endpoints and endpoints.engine_url)) and origin + PAGES

    def checkout_lock(self, project: str) -> AsyncFileLock:
        """Held while the checkout is fast-forwarded, so that nobody reads its files ahead of its branch."""
        # A try never blocks. In a thread, it could succeed for a task that has been cancelled meanwhile.
        return AsyncFileLock(self.home.lock(f"checkout-{project}"), run_in_executor=False)

    def token_for(self, run: str, worktree: str | None = None) -> str:
        """The same after a restart, and stored only as a hash. `worktree` is the one that a program is confined to."""
        return hmac.new(self.owner_token.encode(), os.fsencode(run + (worktree or "")), sha256).hexdigest()


def token_hash(token: str) -> str:
    return sha256(token.encode()).hexdigest()
