"""A step's children: their environment, starting each once, and waiting for them."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path

from ...adapters.git.worktrees import OwnWorktree
from ...adapters.http.api import Unreachable
from ...adapters.process.children import Child, Exited, Launch, Lost, Unstarted
from ...adapters.process.environment import credentials_in, for_children
from ...adapters.process.isolation import environment_in
from ...adapters.process.masking import Mask
from ...adapters.sandbox.confinement import Confinement
from ...adapters.sandbox.needs import Needs
from ...core.hashes import short_hash
from ...core.pipelines.expressions import render_text, secrets_in
from ...core.pipelines.outcomes import Interrupted, Waiting, failed
from ...core.text import one_line
from ...journal import runs
from ...journal.db.conditions import under
from ...journal.records.inbox import CallerRecord
from ...journal.records.runs import ChildRecord
from ..services import token_hash
from .call import LOOK_AGAIN, Call
from .sandbox import confinement_in

MAX_RESTARTS = 5
LOOK_EVERY = 0.2


@dataclass(frozen=True)
class Environment:
    values: Mapping[str, str]
    secrets: frozenset[str]
    """The names of those that are secrets."""
    withheld: frozenset[str] = frozenset()
    """The values of the project's other secrets, which a child may find in a file."""
    confinement: Confinement | None = None

    @property
    def masked(self) -> list[str]:
        return [*(self.values[name] for name in self.secrets), *self.withheld, *credentials_in(self.values)]

    @cached_property
    def mask(self) -> Mask:
        return Mask(self.masked, shortest=1)

    async def launch(self, argv: Sequence[str], cwd: Path, timeout: float | None = None, **more: str) -> Launch:
        """In the sandbox, if there is one. `more` are further variables."""
        launch = Launch(argv, cwd, {**self.values, **more}, self.mask, timeout)
        return await asyncio.to_thread(self.confinement.around, launch) if self.confinement else launch


def child(call: Call, name: str, parent: Path | None = None) -> Child:
    key = f"{call.key}#{name}"
    parent = parent or call.services.home.directory("children") / call.run.id
    directory = parent / short_hash(f"{call.run.id}/{key}")
    with call.write() as tx:
        if not tx.children.find(run=call.run.id, key=key):
            tx.children.add(ChildRecord(run=call.run.id, key=key, host=tx.here, directory=str(directory)))
    return Child(directory)


async def command(
    call: Call, name: str, argv: Sequence[str], worktree: Path, timeout: float, *, installs: bool
) -> tuple[Child, Exited]:
    """One of the project's, which bears being repeated."""

    async def start(program: Child) -> None:
        env = await environment(call, worktree, installs=installs)
        program.start(await env.launch(argv, worktree, timeout))

    ran = await once(call, name, f"`{one_line(' '.join(argv))}`", start, idempotent=True)
    await worktree_at(call, worktree).take_back()
    return ran


async def once(
    call: Call,
    name: str,
    what: str,
    start: Callable[[Child], Awaitable[None]],
    *,
    idempotent: bool,
    restarts: bool = True,
) -> tuple[Child, Exited]:
    """Run a program, or find it again. One that `pause --now` has interrupted starts anew, if it `restarts`."""
    losses = 0
    for number in count():
        program = child(call, f"{name}/{number}")
        if isinstance(program.state(), Unstarted):
            call.heed()
            await start(program)
        elif call.recall(f"{name}/{number}/interrupted"):
            await program.stop()
            if not (isinstance(left := program.state(), Exited) and left.code == 0):
                if restarts:
                    continue
                break
        # The exit status comes first: a program that ended while the engine was down has not timed out.
        while (ended := await program.wait_for(LOOK_EVERY)) is None:
            await heed_in_flight(call, program, f"{name}/{number}")
        heed_if_stopped(call, program)
        if not isinstance(ended, Lost):
            return program, ended
        if not idempotent or (losses := losses + 1) == MAX_RESTARTS:
            break
    raise failed("unknown", f"{what} was cut off, and may or may not have had its effect.", "ask")


async def heed_in_flight(call: Call, program: Child, name: str) -> None:
    try:
        call.heed(in_flight=True)
    except Waiting:
        call.remember(f"{name}/interrupted", lambda _: True)
        await program.stop()
        raise
    except Interrupted:
        await program.stop()
        raise


def heed_if_stopped(call: Call, program: Child) -> None:
    """After a crash, the end of a program that we stopped must not pass for its own failure."""
    if program.dismissed:
        call.heed(in_flight=True)


async def stop_children(call: Call) -> None:
    """Those of this step, and of every step inside it."""
    with call.read() as tx:
        found = tx.children.all(run=call.run.id, key=under(call.key), host=tx.here)
    for each in found:
        await Child(Path(each.directory)).stop()


async def let_go(call: Call, reason: str) -> None:
    """End all that this step has under way."""
    await stop_children(call)
    with call.write() as tx:
        runs.release_step(tx, call.run.id, call.key, reason)


def inherited(call: Call) -> dict[str, str]:
    """The project's environment, less what a child gets only by naming it."""
    return for_children(call.checkout.env, withheld(call))


def worktree_at(call: Call, path: Path) -> OwnWorktree:
    """Git's hooks there may be an agent's own files. With a token of no run, they cannot pass for the owner."""
    git = replace(call.checkout.git, env=inherited(call) | {"LANEHERD_TOKEN": "hook"})
    return OwnWorktree(git, path, partial(confinement_in, call, path))


def withheld(call: Call) -> list[str]:
    names = [*call.definition.secrets, *call.checkout.secrets(call.config)]
    if call.run.agent:
        with call.read() as tx:
            names += tx.agents.get(call.run.agent).withheld
    return names


async def given_variables(call: Call) -> tuple[dict[str, str], dict[str, str]]:
    """Those of `lanes.env` and `env`, and the secrets in them."""
    given = {**{name: (text, dict[str, object]) for name, text in call.config.lanes.env.items()}, **call.setting.env}
    secrets = await read_secrets(call, secrets_in([text for text, _ in given.values()]))
    own = {
        n: render_text(text, scope() if "${{" in text else {}, secrets.__getitem__)
        for n, (text, scope) in given.items()
    }
    return own, secrets


async def environment(
    call: Call,
    directory: Path | None = None,
    needs: Callable[[Mapping[str, str]], Needs] | None = None,
    *,
    installs: bool = False,
) -> Environment:
    """For a program of the checkout at `directory`, which is the step's own unless another is given.

    `needs` tells from the variables what an agent needs of its sandbox.
    """
    own, secrets = await given_variables(call)
    directory, owners = directory or call.directory, inherited(call)
    if confinement := confinement_in(call, directory):
        confinement = replace(
            confinement, given=own, installs=installs, needs=needs(owners | own) if needs else Needs()
        )
        owners = confinement.inheritable(owners)
    # A secret may be only part of a value, as in a URL, and a job that the child starts has to mask it too.
    alone = {f"LANEHERD_MASK_{n}": value for n, value in enumerate(secrets.values()) if value not in own.values()}
    whole = [name for name, value in own.items() if value in secrets.values()]
    values = owners | _credentials(call, confinement) | call.variables() | own | alone
    values = await asyncio.to_thread(environment_in, directory, call.checkout.root, values, own)
    others = credentials_in(call.checkout.env, withheld(call))
    return Environment(values, frozenset([*alone, *whole]), frozenset(others), confinement)


async def read_secrets(call: Call, names: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name in names:
        try:
            value = await call.services.secret(call.run.project, name)
        except Unreachable as outage:
            raise call.park(outage.cause, call.now + LOOK_AGAIN) from None
        if value is None:
            raise call.park(f"the secret {name} is not set; export it, then run laneherd up in the project")
        found[name] = value
    return found


def issue_token(call: Call, confinement: Confinement | None) -> str:
    """That of a sandboxed program says so, since whatever it has the engine start is sandboxed too."""
    worktree = confinement and str(confinement.worktree)
    token = call.services.token_for(call.run.id, worktree)
    with call.write() as tx:
        tx.callers.put(CallerRecord(token=token_hash(token), name=call.run.id, worktree=worktree))
    return token


def _credentials(call: Call, confinement: Confinement | None) -> dict[str, str]:
    """How a child calls `laneherd` as its own run."""
    token, home = issue_token(call, confinement), call.services.home
    path = os.pathsep.join([str(home.directory("bin")), call.checkout.env.get("PATH", os.defpath)])
    return {"LANEHERD_HOME": str(home.path), "LANEHERD_TOKEN": token, "PATH": path}
