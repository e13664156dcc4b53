"""What a project's files have the engine do by itself."""

from contextlib import suppress

from ...adapters.project.settings_copy import packed
from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...journal import hosts
from ...journal.due import wake_parked
from ...journal.records.hosts import SettingsRecord
from ..inbox.chat import read_channels
from ..inbox.restarts import keep_alarm_channels
from ..runs.triggers import read_triggers
from ..services import Services
from ..sources.poll import read_sources
from ..webhooks.listener import read_webhooks
from .settings_review import review_settings


def read_project(services: Services, project: str) -> None:
    """Those that listen come first, so that they miss no event of a source."""
    keep_alarm_channels(services, project)
    with services.journal.read() as tx:
        reports, schedules = hosts.reports(tx, project), hosts.schedules(tx, project)
    if reports:
        read_channels(services, project)
    else:
        services.channels.pop(project, None)
    if schedules:
        with suppress(Refusal):
            review_settings(services, project)
        _share_settings(services, project)
        read_triggers(services, project)
        read_sources(services, project)
        read_webhooks(services, project)
    else:
        services.webhooks.pop(project, None)


def _share_settings(services: Services, project: str) -> None:
    """For the hosts that have joined, and those that will while this one sleeps."""
    if not services.journal.is_shared:
        return
    digest = short_hash(repr(files := packed(services.checkout(project).settings_files)))
    with services.journal.write() as tx:
        if hosts.schedules(tx, project) and not tx.settings.values("id", id=project, digest=digest):
            tx.settings.put(SettingsRecord(id=project, digest=digest, files=files))
            wake_parked(tx, project)
