"""From a reply to entries."""

from dataclasses import dataclass, field
from typing import Any, cast

from ..adapters.process.masking import Mask
from ..core.pipelines.expressions import BadExpression, evaluate, render
from ..core.sources.field_functions import FieldFunctions
from ..core.sources.source_format import Source
from ..core.sources.source_news import Entry, as_text
from .faults import Unread
from .service import SourceReply

MAX_ID = 500
_FUNCTIONS = FieldFunctions()


@dataclass
class Mapper:
    source: Source
    inputs: dict[str, Any]
    """The recipe's, without those that may hold a secret."""
    mask: Mask = field(repr=False)

    def items(self, reply: SourceReply) -> list[Any]:
        items = reply.evaluate("items", self.source.items)
        if not isinstance(items, list):
            keys = evaluate("type(@) == 'object' && join(', ', keys(@)) || ''", reply.data)
            where = " among the reply's keys" if keys else ""
            raise Unread(f'"items" ({self.source.items}) finds no list{where}', keys)
        return cast(list[Any], items)

    def scope(self, item: Any, detail: Any = None) -> Any:
        extra = {"inputs": self.inputs} if self.inputs else {}
        if self.source.http and self.source.http.detail:
            extra["detail"] = detail
        return cast(dict[str, Any], item) | extra if isinstance(item, dict) else item

    def value(self, key: str, written: Any, scope: Any, *, bare: bool = False) -> Any:
        """With `bare`, a text without `${{` is one expression."""
        try:
            if bare and "${{" not in written:
                return evaluate(written, scope, _FUNCTIONS)
            return render(written, scope, functions=_FUNCTIONS)
        except BadExpression as error:
            raise Unread(f'"{key}" does not fit an entry', error.in_full) from None

    def entry(self, item: Any, detail: Any = None) -> Entry:
        scope = self.scope(item, detail)
        entry = {
            name: self.mask.value(self.value(f"map.{name}", written, scope, bare=True))
            for name, written in self.source.fields.items()
        }
        return entry | {"id": as_text(entry["id"]).strip()}


def refuse_incomplete(source: Source, entries: list[Entry]) -> None:
    for name in ("id", "updated_at"):
        if lacking := sum(not as_text(entry[name]) for entry in entries):
            raise Unread(f"map.{name}: in {lacking} of {len(entries)} entries empty ({source.fields[name]})")
    if any(len(entry["id"]) > MAX_ID for entry in entries):
        raise Unread(f"an id is longer than the limit of {MAX_ID} characters")
