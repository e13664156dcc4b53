"""Cursor's plans: the todos of the front matter are the phases, and the body says how to build them."""

import re

from ...documents.located import located_yaml
from .entries import Entry, EntryListing, EntryReader, StatusField
from .entry_format import EntryFormat
from .protocol import PlanText

_OPENING = re.compile(r"\ufeff?\s*---[ \t]*(?=[\r\n])")
_CLOSING = re.compile(r"(?<=[\r\n])---[ \t]*(?=[\r\n]|\Z)")
_TODOS = re.compile(r"""[\r\n][ \t-]*["']?todos["']?[ \t]*:(?:\s|#[^\r\n]*)*+(?:-\s|\[\s*[^\]\s])""")
_STATUS = StatusField("status", "completed", "pending", "pending, in_progress, completed or cancelled", is_json=False)


class Cursor(EntryFormat):
    name = "Cursor"
    noun = "todo"
    places = (".cursor/plans/*.plan.md",)

    def claims(self, file: PlanText) -> bool:
        """With no todos, it is the body that has the phases."""
        parts = _split(file.text)
        todos = parts and _TODOS.search(parts[0])
        return bool(parts and todos and re.search(r"\b(?:id|content)\W?\s*:", parts[0][todos.start() :]))

    def listing(self, file: PlanText) -> EntryListing:
        head, body = _split(file.text) or ("", "")
        root = located_yaml(head, file.path)
        about = "\n\n".join(filter(None, [root.text_of("overview"), re.sub(r"\r\n?", "\n", body).strip()]))
        listing = EntryListing(root.text_of("name") or file.stem.removesuffix(".plan"), about)
        reader = EntryReader(file, listing, self.noun, _STATUS)
        # A plan that is a project has its todos in groups.
        for todo in (todo for group in (root, *root.items_of("phases")) for todo in group.items_of("todos")):
            if id := reader.id_of(todo):
                content, needs = todo.text_of("content"), reader.needs_of(todo, "dependencies")
                listing.entries.append(Entry(reader.task(todo, content, id), content, needs))
        return listing


def _split(text: str) -> tuple[str, str] | None:
    """The text up to the end of its front matter, and the rest. A front matter that never ends takes it all."""
    if (opening := _OPENING.match(text)) is None:
        return None
    closing = _CLOSING.search(text, opening.end())
    return (text[: closing.start()], text[closing.end() :]) if closing else (text, "")
