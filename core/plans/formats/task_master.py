"""Task Master's `tasks.json`: each task is a phase, which includes its subtasks."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from ...documents.located import Value
from ...errors import Invalid
from .entries import Entry, EntryListing, EntryReader, EntryTask, StatusField, as_id, field_texts, json_root
from .entry_format import EntryFormat
from .protocol import PlanText

_MAIN_TAG = "master"
_SECTIONS = {
    "description": "Description",
    "details": "Details",
    "testStrategy": "Test strategy",
    "acceptanceCriteria": "Acceptance criteria",
}
_STATUS = StatusField(
    "status", "done", "pending", "pending, in-progress, review, done, blocked, deferred or cancelled", '"'
)


class TaskMaster(EntryFormat):
    name = "Task Master"
    noun = "task"
    places = (".taskmaster/tasks/tasks.json", "tasks/tasks.json")

    def claims(self, file: PlanText) -> bool:
        root = json_root(file) if re.search(r"tasks\W?\s*:", file.text) else None
        return bool(_tags(root)) if isinstance(root, Value) else root is not None

    def listing(self, file: PlanText) -> EntryListing:
        if not isinstance(root := json_root(file), Value):
            raise root or Invalid([])
        names = (root.fields[key].text_of("projectName") for key in ("meta", "metadata") if key in root.fields)
        listing = EntryListing(next(filter(None, names), "Tasks"))
        reader = EntryReader(file, listing, self.noun, _STATUS)
        for tag, tasks in _tags(root):
            ids = {as_id(task.text_of("id")) for task in tasks}
            listing.entries += [_entry(reader, task, id, tag, ids) for task in tasks if (id := reader.id_of(task))]
        return listing


def _tags(root: Value) -> list[tuple[str, list[Value]]]:
    """An older file has no tags, and Task Master takes its tasks for those of `master`."""
    holders = [(_MAIN_TAG, root), *root.fields.items()]
    lists = [(tag, holder.fields.get("tasks")) for tag, holder in holders]
    return [(tag, tasks.items) for tag, tasks in lists if tasks and tasks.kind == "list"]


def _entry(reader: EntryReader, task: Value, id: str, tag: str, ids: Collection[str]) -> Entry:
    """Each tag counts from 1, so the ids of any but the main one begin with its name."""

    def in_tag(id: str) -> str:
        return id if tag == _MAIN_TAG else as_id(f"{tag}-{id}")

    text, subtasks, seen = field_texts(task, _SECTIONS), list[EntryTask](), Counter[str]()
    for subtask in task.items_of("subtasks"):
        if part := reader.id_of(subtask):
            number, title = part if "." in part else f"{id}.{part}", subtask.text_of("title")
            # Task Master's `expand` gives the same ids to new subtasks.
            seen[name := f"{number} {title}"] += 1
            name += f" ({seen[name]})" if seen[name] > 1 else ""
            subtasks.append(own := reader.task(subtask, title, in_tag(id), name))
            text += _subtask_text(subtask, number, own)
    needs = [(in_tag(need), line) for need, line in _needs(reader, task, id, ids)]
    return Entry(reader.task(task, task.text_of("title"), in_tag(id)), "\n\n".join(text), needs, subtasks, tag)


def _needs(reader: EntryReader, task: Value, id: str, ids: Collection[str]) -> Iterator[tuple[str, int]]:
    """`7.2` is a subtask of task 7. Among subtasks, an id without a dot is a sibling's."""
    for holder in (task, *task.items_of("subtasks")):
        for need, line in reader.needs_of(holder, "dependencies") or ():
            if holder is task and (need in ids or "." not in need):
                yield need, line
            elif "." in need and (parent := need.partition(".")[0]) != id:
                yield parent, line


def _subtask_text(subtask: Value, id: str, own: EntryTask) -> list[str]:
    heading = f"### Subtask {id}: {own.title}"
    if own.mark.state in ("done", "left out"):
        return [heading, f'Its status is "{own.mark.word}", so do not build it.']
    after = ", ".join(need.text for need in subtask.items_of("dependencies"))
    return [heading, *([f"After: {after}"] if after else []), *field_texts(subtask, _SECTIONS)]
