"""Gathering a digest from the journal, and putting it into the outbox."""

from dataclasses import dataclass

from ...core.inbox.channels import Channel
from ...core.inbox.digest import DigestItem, Sections, SpentItem, digest_text
from ...core.inbox.reports import event_lines
from ...core.text import one_line
from ...core.times import timestamp
from ...journal import events
from ...journal.channels import channel_id
from ...journal.db.conditions import IS_SET, below
from ...journal.db.transaction import Transaction
from ...journal.events import Subject, about_run, emit, latest
from ...journal.nights import is_of_a_night
from ...journal.records.inbox import ChannelRecord, EventRecord
from ...journal.records.runs import LIVE, RunRecord
from ...journal.spending import spending_of
from ...journal.work_status import status_of
from ..services import Services
from .chat import ChatDelivery, required_channels
from .chat_messages import link_to

USUAL_WINDOW = 4 * 3600
_ENDS = ("board.built", "board.done", "board.failed", "board.stopped")
_DEPLOYS = ("deploy.passed", "deploy.failed", "deploy.cancelled", "smoke.passed", "smoke.failed")


@dataclass
class Gatherer:
    tx: Transaction
    project: str
    pages: str | None

    def sections(self, since: float, kept: tuple[int, ...] = ()) -> Sections:
        tx, project = self.tx, self.project

        def happened(*kinds: str) -> list[EventRecord]:
            return events.since(tx, since, [project], kinds)

        failures = [event for event in happened("lane.failed", "run.failed") if event.wakes or is_of_a_night(tx, event)]
        found = Sections(
            merged=[self._item(event, _gist(event, 2)) for event in happened("pr.merged") if self._is_merged(event)],
            failed=[self._item(event, _gist(event)) for event in failures if self._has_failed(event)],
            deploys=[self._item(event, _gist(event)) for event in happened(*_DEPLOYS)],
        )
        for event in map(tx.events.get, kept):
            text = event_lines(event.kind, None, event.text).removeprefix("=== ")
            found.kept.append(self._item(event, one_line(text, 400)))
        for request in tx.requests.all(project=project, state="open"):
            kind = "" if request.kind == "notice" else f" ({request.kind})"
            text = f"{request.noun} {request.id}{kind}: {request.gist}"
            about = Subject(project, request.board, request.lane)
            found.waiting.append(self._item(about, text, request.opened, link_to(self.pages, request.id, None)))
        for run in tx.runs.all(project=project, state=LIVE, archived=False):
            name = tx.works.get(run.work).definition.title if run.work else run.name
            reason, stuck = self._activity(run)
            item = self._item(about_run(tx, run), f"{name}: {reason}", stuck or run.started)
            (found.blocked if stuck else found.running).append(item)
        own = Subject(project)
        for hold in tx.holds.all(project=project, cleared=None):
            found.blocked.append(self._item(own, f"merges are on hold {hold.id}: {hold.reason}", hold.since))
        for source in tx.sources.all(failing_since=IS_SET, project=project):
            found.blocked.append(self._item(own, f"source {source.name} fails", source.failing_since))
        for job in tx.long_jobs.all(project=project, state="running"):
            progress = " at {}/{}".format(*job.progress) if job.progress else ""
            found.running.append(self._item(own, f"job {job.name}{progress}", job.started))
        running = [id for (id,) in tx.boards.values("id", project=project, state="running")]
        for board in tx.boards.all(id=(*running, *(event.board or 0 for event in happened(*_ENDS)))):
            if not (spending := spending_of(tx, board.id)).is_empty:
                found.spent.append(SpentItem(text=str(spending), board=board.name, spending=spending))
        return found

    def _is_merged(self, merge: EventRecord) -> bool:
        """Still, since it may have been reverted."""
        run = self.tx.runs.find(id=merge.run or "")
        return not (run and run.work) or self.tx.works.get(run.work).has_landed

    def _has_failed(self, failure: EventRecord) -> bool:
        """Still, since it may have been tried again, or merged by hand."""
        tx = self.tx
        if not ((run := tx.runs.find(id=failure.run or "")) and run.work):
            return True
        if tx.events.find(board=run.board, run=run.id, kind=("pr.merged", "lane.unchanged"), seq=below(failure.seq)):
            # It tells of the steps after the merge.
            return run.state == "failed"
        work = tx.works.get(run.work)
        return status_of(tx, tx.boards.get(work.board), work)[0] == "failed"

    def _activity(self, run: RunRecord) -> tuple[str, float | None]:
        """What it does or waits for, and since when it cannot go on by itself."""
        if request := self.tx.requests.find(run=run.id, state="open"):
            return f"waits for request {request.id}", request.opened
        is_parked, reason = run.state in ("parked", "paused"), run.reason
        if run.work:
            state, reason = status_of(self.tx, self.tx.boards.get(run.board), self.tx.works.get(run.work))
            is_parked = state == "parked"
        if not is_parked:
            return str(reason), None
        parked = self.tx.events.all(run=run.id, kind=("lane.parked", "run.parked"))
        steps = [step.ended or step.started for step in self.tx.steps.all(run=run.id)]
        return str(reason), max([run.started, *steps, *(event.time for event in parked)])

    def _item(
        self, about: Subject | EventRecord, text: str, since: float | None = None, link: str | None = None
    ) -> DigestItem:
        board = self.tx.boards.get(about.board).name if about.board else None
        seconds = None if since is None else max(0, int(self.tx.now - since))
        return DigestItem(text=text, board=board, lane=about.lane, seconds=seconds, link=link)


def usual_start(tx: Transaction, project: str) -> float:
    sent = tx.events.newest(1, order="time", project=project, kind="digest.ready")
    return sent[-1].time if sent else tx.now - USUAL_WINDOW


def _put_digest(
    tx: Transaction, project: str, name: str, channel: Channel, pages: str | None, since: float | None = None
) -> str:
    """Into the outbox, for one channel. Returns its text."""
    record = tx.channels.get(channel_id(project, name))
    since = record.digested if since is None else since
    everything = Gatherer(tx, project, pages).sections(since, record.kept)
    sections = Sections(
        **{
            part: [item for item in items if part == "kept" or channel.follows(item.board)]
            for part, items in everything
        }
    )
    text = digest_text(tx.projects.get(project).name, since, channel.zone, sections)
    data = {"channels": [name], "urgent": True, "since": timestamp(since), **sections.model_dump()}
    emit(tx, Subject(project), "digest.ready", text, data=data, unlisted=True)
    # One that begins later than the last one ended leaves the time between to the next.
    tx.channels.update(record.id, kept=(), due=False, digested=tx.now if since <= record.digested else record.digested)
    return text


async def send_to_all(services: Services, project: str, since: float) -> list[ChatDelivery]:
    """Waits a while for each channel to take its digest, or to fail."""
    known, pages = required_channels(services, project), services.pages(project)
    with services.journal.write() as tx:
        for name, channel in known.items():
            _put_digest(tx, project, name, channel, pages, since)
        seq = latest(tx)

    def are_settled(records: list[ChannelRecord]) -> bool:
        return all(each.seq >= seq or (each.problem and each.retry_at != 0) for each in records)

    ids = [channel_id(project, name) for name in known]
    records = await services.journal.read_when(lambda tx: [tx.channels.get(id) for id in ids], are_settled)
    return [ChatDelivery(name=each.name, delivered=each.seq >= seq, problem=each.problem) for each in records]


def ask_on_schedule(services: Services, project: str, name: str) -> bool:
    """False when this time is covered."""
    channel = services.channels.get(project, {}).get(name)
    with services.journal.write() as tx:
        record = tx.channels.find(id=channel_id(project, name))
        if channel and record and channel.owes_digest(record.digested, tx.now):
            return tx.channels.update(record.id, due=True).due
    return False


def send_digest(services: Services, project: str, name: str) -> str:
    channel, pages = services.channels.get(project, {}).get(name), services.pages(project)
    with services.journal.write() as tx:
        if channel:
            return _put_digest(tx, project, name, channel, pages)
        if record := tx.channels.find(id=channel_id(project, name)):
            tx.channels.update(record.id, due=False)
    return "the config has no such channel, or cannot be read"


def _gist(event: EventRecord, lines: int = 1) -> str:
    return one_line(" · ".join(event.text.split("\n")[:lines]), 300)
