"""Puts each generated part between the two comments that mark its place in a page."""

import re

from . import agent_kinds, commands, config_keys, events, recipes, steps

PARTS = {
    "config-keys": config_keys.keys_table,
    "main-commands": commands.main_table,
    "all-commands": commands.tasks_table,
    "events": events.kinds_table,
    "steps": steps.sections,
    "pipelines": recipes.pipelines_table,
    "source-recipes": recipes.sources_table,
    "agent-kinds": agent_kinds.support_table,
}
PLACE = re.compile(r"^(<!-- make docs: (\S+) -->\n).*?^(<!-- end -->)$", re.DOTALL | re.MULTILINE)


def filled(page: str) -> str:
    # Without the empty lines, some readers of Markdown take a comment for a row of the table.
    return PLACE.sub(lambda place: f"{place[1]}\n{PARTS[place[2]]()}\n\n{place[3]}", page)
