"""Compares the settings in the files with the accepted ones: what tightens is kept, and the rest asks the owner."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from uuid import uuid4

from ...adapters.project.checkout import Checkout
from ...adapters.project.files import is_path
from ...adapters.project.settings_copy import packed
from ...core.config.loosening import Loosening, guarded_part, is_as_strict, loosenings, stricter_config
from ...core.errors import Refusal
from ...core.inbox.callers import Caller, Decision
from ...core.text import plain
from ...journal import hosts
from ...journal.accepted_settings import accept, is_hosted, is_in_force, is_rejected
from ...journal.boards import current_boards
from ...journal.db.transaction import Transaction
from ...journal.events import Subject, emit
from ...journal.requests import raise_request, record_unasked, withdraw
from ..services import Services
from ..steps.loading import lane_steps, load_definition, project_pipelines

Settings = dict[str, Any]
"""As `Accepted` has them."""

_BUILT_IN = ("lane", "plan-first", "land-plan", "land-branch")


def settings_in_files(services: Services, project: str, pipelines: Iterable[str] = ()) -> Settings:
    """`pipelines` are wanted beside those that the config and the project's waiting work name."""
    checkout = services.checkout(project).as_edited()
    config = checkout.config()
    with services.journal.read() as tx:
        boards = tuple(board.id for board in current_boards(tx, (project,)) if board.kind != "plan")
        named = {work.definition.pipeline for work in tx.works.all(board=boards, state="waiting")}
    names = {*_BUILT_IN, config.lanes.pipeline, *config.lanes.pipelines.values(), *filter(None, named), *pipelines}
    read = (names, packed(checkout.settings_files))
    if services.pipelines.get(project, (None,))[0] != read or any(map(is_path, names)):
        services.pipelines[project] = read, _definitions(checkout, names)
    return {"config": guarded_part(config), "pipelines": services.pipelines[project][1]}


def review_settings(services: Services, project: str) -> None:
    with services.journal.read() as tx:
        if not (hosts.schedules(tx, project) and is_in_force(tx, project)):
            return
    wanted = settings_in_files(services, project)
    with services.journal.write() as tx:
        if (record := tx.accepted.find(id=project)) is None:
            accept(tx, project, wanted)
            return
        kept, withheld = _compare(tx, project, record.settings, wanted)
        tx.accepted.update(project, settings=kept)
        text = _question(withheld)
        request = tx.requests.find(id=record.request or 0)
        if request and request.state != "withdrawn" and record.wanted and withheld:
            _, asked = _compare(tx, project, kept, record.wanted)
            if asked == withheld:
                tx.accepted.update(project, wanted=wanted)
                return
        withdraw(tx, "the settings have been edited again", id=record.request or 0)
        request = None
        if withheld:
            board = tx.boards.find(project=project, state="running")
            about, why = Subject(project, board and board.id), "it may loosen what guards the merges"
            request = raise_request(tx, about, f"settings/{uuid4().hex}", "approval", "settings", text, escalation=why)
        tx.accepted.update(project, request=request and request.id, wanted=wanted if withheld else None)


def may_accept(tx: Transaction, project: str, caller_is_owner: bool) -> bool:
    """Whether a `start` takes the settings as the files have them. A coordinator's does only between boards."""
    record = tx.accepted.find(id=project)
    if record is None:
        return True
    if caller_is_owner:
        return not is_rejected(tx, project)
    is_under_way = tx.boards.find(project=project, state=("running", "stopped", "failed")) or is_in_force(tx, project)
    return not (is_under_way or record.wanted)


def ask_again(tx: Transaction, project: str) -> None:
    """A `start` does not overrule the owner's rejection of an edit, but lets them think again."""
    if is_rejected(tx, project):
        tx.accepted.update(project, request=None)


def loosened_by(tx: Transaction, project: str, wanted: Settings) -> list[str]:
    """What a `start` with these settings would change for work that is under way."""
    record = tx.accepted.find(id=project)
    if record is None or not (record.wanted or is_in_force(tx, project)):
        return []
    return [str(each) for each in _compare(tx, project, record.settings, wanted)[1]]


def accept_at_start(tx: Transaction, project: str, wanted: Settings) -> None:
    if loosened := loosened_by(tx, project, wanted):
        text, decision = "\n".join(["Go by the edited settings", *loosened]), Decision("approved", "", Caller("owner"))
        record_unasked(tx, Subject(project), f"settings/{uuid4().hex}", text, decision, None, "approval", "settings")
        emit(tx, Subject(project), "settings.accepted", "\n".join(["by the owner's start", *loosened]))
    accept(tx, project, wanted)


def _definitions(checkout: Checkout, names: set[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name in sorted({*names, *project_pipelines(checkout)}):
        # One that cannot be read starts no work.
        with suppress(Refusal):
            definition = load_definition(checkout, name).definition
            if name in names or lane_steps(definition):
                found[name] = definition.journalled()
    return found


def _compare(tx: Transaction, project: str, accepted: Settings, wanted: Settings) -> tuple[Settings, list[Loosening]]:
    config = stricter_config(accepted["config"], wanted["config"], is_hosted(tx, project))
    withheld, pipelines = list(loosenings(config, wanted["config"])), dict(accepted["pipelines"])
    for name, definition in wanted["pipelines"].items():
        if is_as_strict(accepted, name, definition):
            pipelines[name] = definition
        else:
            withheld.append(Loosening(("pipelines", name), pipelines.get(name), definition))
    return {"config": config, "pipelines": pipelines}, withheld


def _question(withheld: Iterable[Loosening]) -> str:
    return plain(
        "\n".join(
            [
                "Let the board go by the edited settings? They may loosen what guards its merges.",
                *(f"- {each}" for each in withheld),
                "Until you approve, or run laneherd start yourself, it goes on by the earlier ones.",
            ]
        )
    )
