"""The kinds of event."""

from ...core.inbox.event_kinds import GROUPS
from .markdown import table


def kinds_table() -> str:
    def shown(kind: str) -> str:
        return f"**`{kind.removesuffix('!')}`**" if kind.endswith("!") else f"`{kind}`"

    rows = [[", ".join(map(shown, kinds.split())), meaning] for kinds, meaning in GROUPS.items()]
    return table(["Kinds", "Meaning"], rows)
