"""Checks the Prefect server and the journal that several hosts share."""

from collections.abc import Mapping
from contextlib import closing

from ...adapters.system.shared_config import credentials
from ...adapters.system.shared_server import try_server
from ...core.config.shared_section import Shared
from ...core.errors import Refusal
from ...core.setup.findings import Finding, ok, warning
from ...journal.db.database import Journal


def sharing(shared: Shared, env: Mapping[str, str]) -> list[Finding]:
    try:
        try_server(given := credentials(shared, env))
        with closing(Journal(given.journal_url, migrate=False)) as journal, journal.read() as tx:
            hosts = tx.hosts.values("name lost") if journal.version else []
    except Refusal as refusal:
        return [Finding.refused("shared", refusal)]
    names = ", ".join(sorted(name for name, _ in hosts)) or "none yet"
    fix = "run laneherd up there; laneherd status says whether work waits for it"
    return [
        ok("shared", f"{given.prefect_url} and the journal answer; hosts: {names}"),
        *(warning("shared", f"the host {name} is lost", fix) for name, lost in hosts if lost),
    ]
