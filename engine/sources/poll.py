"""Keeping the journal's sources in step with a project's files, and polling one."""

import asyncio
import logging
from functools import partial
from traceback import format_tb

from ...adapters.http.api import Unreachable
from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...core.sources.source_file import Filled
from ...core.sources.source_format import Source
from ...core.text import counted, one_line
from ...core.times import clock_time
from ...journal import leases, sources
from ...journal.records.sources import SourceRecord
from ...sources.faults import Unread
from ...sources.files import SourceFile, project_sources
from ...sources.listing import Listing, Memory
from ...sources.reading import Reading, secrets_of
from ..services import Services

FRESH_READ = 3600
"""After so long, every page and every detail is asked for anew."""

_log = logging.getLogger(__name__)


def read_sources(services: Services, project: str) -> dict[str, SourceFile]:
    """One that is new or edited is due at once. One with an error keeps its schedule, and fails."""
    with services.journal.read() as tx:
        names = {record.file: record.name for record in tx.sources.all(project=project, removed=False)}
    found = project_sources(services.checkout(project), names)
    with services.journal.write() as tx:
        gone = {record.name: record for record in tx.sources.all(project=project)}
        for name, each in found.items():
            id = sources.source_id(project, name)
            record = gone.pop(name, None) or tx.sources.add(
                SourceRecord(id=id, project=project, name=name, file=each.file, every=Source().every)
            )
            every = each.read.source.every if isinstance(each.read, Filled) else record.every
            if (version := version_of(each.read)) != record.version or record.removed:
                tx.sources.update(id, version=version, every=every, removed=False, due=True, not_before=0)
            tx.sources.update(id, file=each.file)
        for record in gone.values():
            tx.sources.update(record.id, removed=True, due=False, failing_since=None, problem=None)
            services.memories.pop(record.id, None)
    return found


async def poll_source(services: Services, project: str, name: str) -> tuple[bool, str]:
    """Whether all is well, and what happened."""
    found = read_sources(services, project).get(name)
    if found is None:
        return True, "its file has gone"
    return await poll_found(services, sources.source_id(project, name), found)


async def poll_found(services: Services, id: str, found: SourceFile) -> tuple[bool, str]:
    """Of two polls at once, as by the engine and a stock worker, only the later one counts."""
    with services.journal.write() as tx:
        lease, record = leases.take(tx, f"source:{id}", "source"), tx.sources.get(id)
        if tx.now < record.not_before:
            tx.sources.update(id, due=False)
            return True, f"the service has asked to be left alone until {clock_time(record.not_before)}"
    outcome = await _read(services, record, found.read)

    def write() -> tuple[bool, str]:
        with services.journal.write(lease) as tx:
            # An edit during the read has to be read too.
            if tx.sources.get(id).version != record.version or tx.sources.get(id).removed:
                return True, "its file has changed meanwhile"
            # If it has become due only during a scheduled read, that read may have missed the cause.
            if record.due:
                tx.sources.update(id, due=False)
            if isinstance(outcome, Unread):
                trusted = isinstance(found.read, Filled) and found.read.source.trusts_all
                told = outcome.in_full if trusted else outcome.reason
                sources.record_failure(tx, id, told, outcome.in_full, outcome.wait or 0)
                return False, outcome.in_full
            filled, listing, (key, since) = outcome
            news, doubted = sources.record_read(tx, id, filled, listing.entries, listing.unchanged, listing.origin)
            count = tx.sources.get(id).entries
        services.memories[id] = key, since, Memory() if doubted else listing.memory
        return True, f"{counted(count, 'entry', 'entries')}, {len(news)} new or changed"

    try:
        return await asyncio.to_thread(write)
    except leases.Fenced:
        return True, "a later poll has taken over"


async def _read(
    services: Services, record: SourceRecord, filled: Filled | Refusal
) -> tuple[Filled, Listing, tuple[str, float]] | Unread:
    if isinstance(filled, Refusal):
        return Unread(one_line(filled.cause, 500))
    try:
        secrets = await secrets_of(filled, partial(services.secret, record.project))
        key, now = short_hash(f"{record.version} {secrets}"), services.journal.clock()
        known_key, since, known = services.memories.get(record.id, ("", 0, Memory()))
        if known_key != key or now > since + FRESH_READ:
            since, known = now, Memory()
        scratch = services.home.directory("children") / "sources" / short_hash(record.id)
        reading = Reading(filled, services.checkout(record.project), secrets, scratch, known)
        return filled, await reading.read(), (key, since)
    except Unread as fault:
        return fault
    except Unreachable as outage:
        return Unread(outage.cause)
    except Exception as error:
        # Its message may hold what the service said.
        _log.error(
            "the source %s met %s at\n%s", record.name, type(error).__name__, "".join(format_tb(error.__traceback__))
        )
        return Unread(f"laneherd met {type(error).__name__}; see {services.home.log('engine')}")


def version_of(read: Filled | Refusal) -> str:
    return short_hash(repr(read.source) if isinstance(read, Filled) else read.cause)
