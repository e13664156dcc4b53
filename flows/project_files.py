"""What a project's files have the engine do by itself."""

from ..tasks.services import Services
from .notifying import read_channels
from .polling import read_sources
from .triggering import read_triggers


def read_project(services: Services, project: str) -> None:
    """Those that listen come first, so that they miss no event of a source."""
    read_channels(services, project)
    read_triggers(services, project)
    read_sources(services, project)
