"""Screenshots of the two ends of a change, each from a dev server in a clean checkout of that very commit.

What goes wrong here is shown in the request. It fails no step, and so costs no agent a turn.
"""

import asyncio
import os
import shutil
from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from ...adapters.browser import launching
from ...adapters.browser.protocol import NO_START, Order
from ...adapters.git.runner import GitError
from ...adapters.http.api import Unreachable
from ...adapters.process.children import Child, Exited, Lost
from ...adapters.process.disk import is_full
from ...adapters.sandbox.confinement import Confinement
from ...adapters.sandbox.protocol import Rule
from ...adapters.system import attachments
from ...adapters.system.ports import answers_http, is_taken, unused_port
from ...core.config.model import Config
from ...core.documents.patterns import matching
from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...core.inbox.screenshots import Screenshots, Shot, Side
from ...core.setup.findings import Finding, ok, warning
from ...core.text import counted, plain, slug
from ..steps.lane import Lane
from ..steps.masks import mask_of_errors
from ..steps.programs import LOOK_EVERY, Environment, child, environment, stop_children
from .acceptance import stages_for
from .checkout_pool import clean_checkout
from .command_slots import free_slot, has_slot
from .commands import install_in
from .dev_server import start_server
from .passed import Trial

_OUTPUT = 2000


async def take_screenshots(lane: Lane, fork: str, head: str) -> bool:
    """False if the change needs none, or the run has them already."""
    settings = lane.config.screenshots
    if not settings.pages or lane.work.is_plan or screenshots_of(lane, fork, head):
        return False
    if settings.paths and not matching(await lane.checkout.git.changed(fork, head), settings.paths):
        return False
    lane = _apart(lane)
    lane.doing("working", "takes screenshots")
    # The base comes first, so that the change's code cannot touch its pictures.
    for name, commit in {"before": fork, "after": head}.items():
        if lane.recall_of_run(memo := _memo(lane, fork, head, name)) is None:
            lane.note_for_run(memo, (await _side(lane, name, commit, head)).model_dump(mode="json"))
    return True


def screenshots_of(lane: Lane, fork: str, head: str) -> Screenshots | None:
    """Those that have been taken of this change, under the present settings."""
    before, after = (lane.recall_of_run(_memo(lane, fork, head, name)) for name in ("before", "after"))
    views = tuple(lane.config.screenshots.views)
    return after and Screenshots(views=views, before=Side.model_validate(before), after=Side.model_validate(after))


async def end_interrupted_screenshots(lane: Lane) -> None:
    """What a stopped engine has left keeps a command slot, and the step may now wait for days without needing it."""
    if has_slot(lane := _apart(lane)):
        # What is ended here must not be found again, and pass for a broken install or server.
        lane.note("round", (lane.recall("round") or 0) + 1)
        await _clear_away(lane)
        await stop_children(lane)
        free_slot(lane)


def _memo(lane: Lane, fork: str, head: str, side: str) -> str:
    return f"screenshots/{short_hash(repr((fork, head, lane.config.screenshots, lane.config.commands.dev)), 32)}/{side}"


def _apart(lane: Lane) -> Lane:
    """With children and a command slot of its own, since any step may ask for an approval."""
    return replace(lane, key=f"{lane.key}/screenshots")


async def screenshots_finding(config: Config, env: Mapping[str, str]) -> Finding | None:
    """As `start` and `doctor` say it."""
    if not (pages := config.screenshots.pages):
        return None
    try:
        _require_means(config)
        has_own_sandbox = await launching.try_browser(env)
    except Refusal as refusal:
        return warning("screenshots", f"approvals will have none: {refusal.cause}", refusal.next)
    how = "" if has_own_sandbox else "; the browser's own sandbox does not work here, so it runs as lanes do"
    return ok("screenshots", f"an approval shows {counted(len(set(pages)), 'page')} before and after{how}")


def _require_means(config: Config) -> None:
    if not config.commands.dev:
        raise Refusal("there is no dev server", "set commands.dev to one that listens on $PORT")
    launching.require_playwright()


def _refused(refusal: Refusal, output: str = "") -> Side:
    return Side(fault=f"{refusal.cause}; {refusal.next}", output=output)


async def _side(lane: Lane, name: str, commit: str, head: str) -> Side:
    try:
        _require_means(lane.config)
        tree = str(await lane.checkout.git.resolve(f"{commit}^{{tree}}"))
        installs = (await stages_for(lane, tree, await lane.fork(head), head)).installs
        trial, side = await Trial.of(lane, tree, installs), None
        purpose = f"{name}/{commit}/{lane.recall('round') or 0}"
        while side is None:
            async with clean_checkout(lane, purpose, trial, commit, [*installs.values()]) as loan:
                if (red := await install_in(lane, loan, installs)) is None:
                    continue
                if red:
                    side = Side(fault=f"`{red[0].command}` failed", output=plain(red[0].output[-_OUTPUT:]))
                else:
                    side = await _serve_and_take(lane, name, loan.checkout.worktree.path)
    except Refusal as refusal:
        if is_full(refusal) or isinstance(refusal, Unreachable):
            raise
        # It may quote a git hook or filter.
        cause = plain(mask_of_errors(lane).text(refusal.cause))
        if isinstance(refusal, GitError):
            return Side(fault="the commit could not be checked out", output=cause)
        return _refused(Refusal(cause, refusal.next))
    return side


async def _serve_and_take(lane: Lane, name: str, checkout: Path) -> Side:
    lane.note("attempt", attempt := os.urandom(6).hex())
    # The same on both sides, for a page that shows its address.
    if not (port := lane.recall("port")) or is_taken(port):
        lane.note("port", port := unused_port())
    env = await environment(lane, checkout)
    env = replace(env, confinement=env.confinement and replace(env.confinement, port=port))
    env = replace(env, values={**env.values, "LANEHERD_PORT": str(port)})
    server = child(lane, f"{attempt}/server")
    try:
        await start_server(server, str(lane.config.commands.dev), env, checkout, port)
        if not (fault := await _why_unserved(lane, server, port)):
            side = await _take(lane, name, attempt, env, port)
            fault = _why_ended(await server.wait_for(0)) if any(shot.trouble for shot in side.shots) else None
        else:
            side = Side()
    except Exception:
        await _clear_away(lane)
        raise
    await _clear_away(lane)
    if fault:
        output = plain(server.stdout() + server.stderr()).replace(f"{checkout}/", "")
        return Side(shots=side.shots, fault=fault, output=output[-_OUTPUT:].strip())
    return side


async def _clear_away(lane: Lane) -> None:
    if attempt := lane.recall("attempt"):
        for program in (child(lane, f"{attempt}/{name}") for name in ("browser", "confined browser", "server")):
            await program.stop()
            await asyncio.to_thread(shutil.rmtree, _folder(program), ignore_errors=True)
        lane.note("attempt", None)


async def _why_unserved(lane: Lane, server: Child, port: int) -> str | None:
    since, limit = lane.now, lane.config.screenshots.timeout
    while not await answers_http(port):
        if fault := _why_ended(await server.wait_for(LOOK_EVERY)):
            return fault
        lane.heed(in_flight=True)
        if lane.awake_since(since) > limit:
            return f"the dev server had not answered on $PORT after {limit:g} s (screenshots.timeout)"
    return None


def _why_ended(ended: Exited | Lost | None) -> str | None:
    if isinstance(ended, Exited):
        return f"the dev server exited with code {ended.code}"
    return ended and "the dev server was cut off"


async def _take(lane: Lane, name: str, attempt: str, env: Environment, port: int) -> Side:
    settings, confinement = lane.config.screenshots, env.confinement
    hosts = [*confinement.listed_hosts] if confinement and not confinement.has_open_network else ["*"]
    order = Order(port=port, views=settings.views, timeout=settings.timeout, hosts=hosts, closed=_our_own(lane))
    ended = await _browse(lane, browser := child(lane, f"{attempt}/browser"), order, env, None)
    if isinstance(ended, Exited) and ended.code == NO_START:
        # Chromium's sandbox works neither for root nor without user namespaces. The lanes' then takes its place.
        order = order.model_copy(update={"has_own_sandbox": False})
        ended = await _browse(lane, browser := child(lane, f"{attempt}/confined browser"), order, env, confinement)
    taken = zip(launching.shots_in(_folder(browser), browser.stdout()), settings.views, strict=False)
    shots = tuple([await asyncio.to_thread(_kept, lane, shot, name, *view) for shot, view in taken])
    if len(shots) == len(settings.views):
        return Side(shots=shots)
    output = plain(browser.stderr()[-_OUTPUT:]).strip()
    if isinstance(ended, Exited) and ended.timed_out:
        return Side(shots=shots, fault=f"the pages took more than {launching.MAX_SECONDS // 60} minutes together")
    if isinstance(ended, Exited) and (refusal := launching.refusal_for(ended.code)):
        return _refused(refusal, output)
    return Side(shots=shots, fault="the browser was cut off", output=output)


async def _browse(
    lane: Lane, browser: Child, order: Order, env: Environment, confinement: Confinement | None
) -> Exited | Lost:
    (folder := _folder(browser)).mkdir(mode=0o700, parents=True)
    launch = launching.launch_for(order, folder, lane.checkout.env, env.mask)
    if confinement:
        confinement = replace(confinement, serves=False).with_rules(Rule(folder, "write"))
        launch = await asyncio.to_thread(confinement.around, launch)
    browser.start(launch)
    while (ended := await browser.wait_for(LOOK_EVERY)) is None:
        lane.heed(in_flight=True)
    return ended


def _folder(browser: Child) -> Path:
    return browser.directory / "browser"


def _our_own(lane: Lane) -> list[str]:
    """The engine and Prefect's server. Their ports are closed on every host, since any name may lead here."""
    endpoints, shared = lane.services.home.endpoints(), lane.config.dashboard.url
    closed = [f"*:{port}" for port in (endpoints.engine_port, endpoints.server_port)] if endpoints else []
    for url in map(urlsplit, filter(None, [shared, endpoints and endpoints.shared_server])):
        closed.append(f"{url.hostname}:{url.port or (443 if url.scheme == 'https' else 80)}")
    return closed


def _kept(lane: Lane, shot: Shot, side: str, page: str, width: int) -> Shot:
    if shot.picture is None:
        return shot
    try:
        name = f"{slug(page, 24) or 'home'}-{width}-{side}"
        path = attachments.keep_image(lane.services.home, Path(shot.picture), name)
    except Refusal as refusal:
        return shot.model_copy(update={"picture": None, "fault": refusal.cause})
    return shot.model_copy(update={"picture": str(path), "digest": sha256(path.read_bytes()).hexdigest()})
