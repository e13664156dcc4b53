"""How the owner learns of the engine's restarts."""

from collections.abc import Sequence
from contextlib import suppress

from ...adapters.system.crash_loop import KIND, CrashLoop
from ...core.errors import Refusal
from ...journal import hosts
from ...journal.events import Subject, emit
from ..services import Services


def record_restarts(services: Services, ends: Sequence[str]) -> None:
    """`ends` says how each engine ended since the last that came up. A crash loop before this `up` is recorded too."""
    if not ((loop := CrashLoop.of(services.home)) or ends):
        return
    with services.journal.write() as tx:
        data = {"host": (host := hosts.public_name(tx.here))}
        for about in (Subject(project.id) for project in hosts.projects_here(tx)):
            if loop:
                emit(tx, about, KIND, f"earlier, {loop.text}", data=data)
            for end in ends:
                text = f"the engine{f' on {host}' if host else ''} {end}, and was started again"
                emit(tx, about, "engine.restarted", f"{text}; see {services.home.log('engine')}", data=data)
    if loop:
        loop.remove(services.home)


def keep_alarm_channels(services: Services, project: str) -> None:
    """The watchdog gets them now, since after a crash loop neither the config nor the journal may be readable."""
    with services.journal.read() as tx:
        name = tx.projects.get(project).name
    with suppress(Refusal):
        services.alarm_channels[project] = name, services.checkout(project).config().notify
    services.keep()
