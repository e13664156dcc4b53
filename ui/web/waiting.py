"""The open requests as `notifications.js` gets them, for every page's count and for the browser's notifications."""

import json

from ...adapters.system.home import PAGES
from ...core.text import one_line
from ...engine.services import Services
from ...journal.records.runs import LIVE


def waiting(services: Services) -> str:
    with services.journal.read() as tx:
        projects = {project.id: project.name for project in tx.projects.all()}
        archived = {run.id for run in tx.runs.all(archived=True, state=LIVE)}
        requests = [each for each in tx.requests.all(project=tuple(projects), state="open") if each.run not in archived]
    return json.dumps(
        [
            {
                "key": f"{each.id}/{each.opened}",
                "title": f"{each.kind.capitalize()} in {' / '.join(filter(None, [projects[each.project], each.lane]))}",
                "body": one_line(each.gist),
                "url": f"{PAGES}/requests/{each.id}",
            }
            for each in requests
        ]
    )
