"""What a step may use while it runs: its own part of the journal, the inbox, and children."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

from ..adapters.checkout import Checkout
from ..adapters.children import Child, Exited, Launch, Lost, Unstarted
from ..adapters.environment import for_children
from ..core.callers import RequestKind
from ..core.config import Config
from ..core.errors import Refusal
from ..core.expressions import Scope, render_text, secrets_in
from ..core.outcomes import Waiting, failed
from ..core.pipeline import Pipeline
from ..core.text import one_line
from ..journal import runs
from ..journal.events import about_run, emit
from ..journal.leases import Lease
from ..journal.records import Activity, CallerRecord, ChildRecord, RequestRecord, RunRecord
from ..journal.requests import raise_request
from ..journal.transaction import Transaction
from .services import Services, token_hash

T = TypeVar("T")

LOOK_AGAIN = 60
MAX_RESTARTS = 5


@dataclass(frozen=True)
class Environment:
    values: Mapping[str, str]
    secrets: frozenset[str]


@dataclass
class Call:
    services: Services
    lease: Lease
    run: RunRecord
    key: str
    env: Mapping[str, str] = field(default_factory=dict[str, str])
    """The step's `env` over that of its groups, with the expressions still in it."""
    scope: Callable[[], Scope] = dict
    hint: str = ""
    """What the person said who asked for this try."""

    @cached_property
    def checkout(self) -> Checkout:
        return self.services.checkout(self.run.project)

    @cached_property
    def config(self) -> Config:
        try:
            return self.checkout.config()
        except Refusal as refusal:
            raise self.park(f"the config cannot be read: {refusal.cause}") from None

    def read(self) -> AbstractContextManager[Transaction]:
        return self.services.journal.read()

    def write(self) -> AbstractContextManager[Transaction]:
        return self.services.journal.write(self.lease)

    def remember(self, name: str, find_out: Callable[[Transaction], T]) -> T:
        """The same value every time that this step is entered. What `find_out` writes commits with it."""
        with self.write() as tx:
            return runs.remember(tx, self.run.id, f"{self.key}#{name}", lambda: find_out(tx))

    def remembers(self, name: str) -> bool:
        with self.read() as tx:
            return tx.memos.find(run=self.run.id, key=f"{self.key}#{name}") is not None

    def tell(self, name: str, kind: str, text: str, *, wakes: bool = False) -> None:
        """Emit an event, once for this step and name."""
        self.remember(name, lambda tx: emit(tx, about_run(tx, self.run), kind, text, wakes=wakes))

    def doing(self, activity: Activity, reason: str) -> None:
        with self.write() as tx:
            runs.set_activity(tx, self.run.id, activity, reason)

    def park(self, reason: str) -> Waiting:
        """For what only the owner can put right, and no agent."""
        self.tell(f"parked/{short_hash(reason)}", "lane.parked", reason, wakes=True)
        return Waiting(reason, parked=True, until=self.services.journal.clock() + LOOK_AGAIN)

    def request(
        self,
        name: str,
        kind: RequestKind,
        topic: str,
        text: str,
        *,
        head: str | None = None,
        options: Sequence[str] = (),
    ) -> RequestRecord:
        with self.write() as tx:
            key = f"{self.run.id}/{self.key}#{name}"
            return raise_request(tx, about_run(tx, self.run), key, kind, topic, text, head=head, options=options)

    def child(self, name: str) -> Child:
        key = f"{self.key}#{name}"
        directory = self.services.home.directory("children") / self.run.id / short_hash(key)
        with self.write() as tx:
            if not tx.children.find(run=self.run.id, key=key):
                tx.children.add(ChildRecord(run=self.run.id, key=key, host=tx.host, directory=str(directory)))
        return Child(directory)

    async def command(
        self, name: str, argv: Sequence[str], cwd: Path, *, idempotent: bool, timeout: float | None = None
    ) -> tuple[Child, Exited]:
        """Run a program once, or find it again."""
        for restart in range(MAX_RESTARTS if idempotent else 1):
            child = self.child(f"{name}/{restart}")
            if isinstance(child.state(), Unstarted):
                env = await self.environment()
                child.start(Launch(argv, cwd, env.values, env.secrets, timeout))
            if not isinstance(ended := await child.wait(), Lost):
                return child, ended
        what = one_line(" ".join(argv))
        raise failed("unknown", f"`{what}` was cut off, as by a reboot, and may or may not have had its effect.", "ask")

    def variables(self) -> dict[str, str]:
        """What a child learns about its place."""
        token = self.services.token_for(self.run.id)
        with self.write() as tx:
            if not tx.callers.find(token=token_hash(token)):
                tx.callers.add(CallerRecord(token=token_hash(token), name=self.run.id))
        home = self.services.home
        path = os.pathsep.join([str(home.directory("bin")), self.checkout.env.get("PATH", os.defpath)])
        return {"LANEHERD_HOME": str(home.path), "LANEHERD_TOKEN": token, "LANEHERD_RUN": self.run.id, "PATH": path}

    def inherited(self) -> dict[str, str]:
        """The project's environment, less what a child gets only by naming it."""
        steps = Pipeline.model_validate(self.run.definition).steps
        referenced = secrets_in([self.config.lanes.env, *(step.env for _, step in walk(steps))])
        return for_children(self.checkout.env, referenced)

    async def environment(self) -> Environment:
        given = {**self.config.lanes.env, **self.env}
        secrets = {name: await self._secret(name) for name in secrets_in(given)}
        scope = self.scope()
        own = {name: render_text(value, scope, secrets.__getitem__) for name, value in given.items()}
        values = {**self.inherited(), **self.variables(), **own}
        # A secret may be only part of a value, as in a URL, and has to be masked wherever it shows up alone.
        alone = {f"LANEHERD_MASK_{n}": value for n, value in enumerate(secrets.values()) if value not in own.values()}
        whole = [name for name, value in own.items() if value in secrets.values()]
        return Environment(values | alone, frozenset([*alone, *whole]))

    async def _secret(self, name: str) -> str:
        value = self.checkout.env.get(name) or await self.services.stored_secret(name)
        if value is None:
            raise self.park(f"the secret {name} is not set; export it, then run laneherd up in the project")
        return value


def waiting_for(request: RequestRecord) -> Waiting:
    return Waiting(f"waits for request {request.id}")


def short_hash(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:16]
