"""The two servers that several hosts share."""

from collections.abc import Mapping
from contextlib import closing

from ...adapters.shared import credentials
from ...adapters.shared_server import try_server
from ...core.errors import Refusal
from ...core.findings import Finding, ok, warning
from ...core.sharing import Shared
from ...journal.database import Journal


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
