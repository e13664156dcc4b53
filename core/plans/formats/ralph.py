"""Ralph's `prd.json`: each story is a phase, in the order of their priorities."""

import re

from ...documents.located import Value
from ...errors import Invalid
from .entries import Entry, EntryListing, EntryReader, StatusField, field_texts, json_root, other_fields
from .entry_format import EntryFormat
from .protocol import PlanText

_LISTS = ("userStories", "user_stories", "stories", "tasks")
_NEEDS = ("dependsOn", "depends_on", "dependencies")
_PRIORITIES = {"critical": 0, "high": 1, "medium": 2, "low": 3}
_STATUS = StatusField("passes", "true", "false", "true or false")


class Ralph(EntryFormat):
    name = "Ralph"
    noun = "story"
    places = ("prd.json", "scripts/ralph/prd.json")

    def claims(self, file: PlanText) -> bool:
        root = json_root(file) if re.search('userStories|passes"', file.text) else None
        if isinstance(root, Value):
            return "userStories" in root.fields or any("passes" in story.fields for story in _stories(root))
        return root is not None

    def listing(self, file: PlanText) -> EntryListing:
        if not isinstance(root := json_root(file), Value):
            raise root or Invalid([])
        about = field_texts(root, other_fields(root, (*_LISTS, "project", "branchName")))
        listing = EntryListing(root.text_of("project") or root.text_of("title") or file.stem, "\n\n".join(about))
        reader = EntryReader(file, listing, self.noun, _STATUS)
        for story in sorted(_stories(root), key=lambda story: _priority(story, reader)):
            if "passes" not in story.fields and story.text_of("status"):
                reader.fault(story, 'this story has a "status", which Ralph does not read; add "passes": true or false')
            if id := reader.id_of(story):
                text = field_texts(story, other_fields(story, ("id", "title", "priority", "passes", *_NEEDS)))
                own = reader.task(story, story.text_of("title") or story.text_of("description"), id)
                listing.entries.append(Entry(own, "\n\n".join(text), reader.needs_of(story, *_NEEDS)))
        return listing


def _stories(root: Value) -> list[Value]:
    return next((root.items_of(key) for key in _LISTS if key in root.fields), list[Value]())


def _priority(story: Value, reader: EntryReader) -> float:
    """The lowest comes first, and a story without one last."""
    word = story.text_of("priority").lower()
    if number := re.fullmatch(r"p?(-?[0-9]+(?:\.[0-9]+)?)", word):
        return float(number[1])
    if word and word not in _PRIORITIES:
        reader.fault(story.fields["priority"], '"priority" is a number, and the lowest is built first')
    return _PRIORITIES.get(word, float("inf"))
