"""The field type of the house rules' templates, whose names are checked when the config is read."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator

from .expressions import expressions_in, parse
from .fields import Word
from .model_errors import suggestion

_NAMES = {
    "work": ("title", "slug", "plan", "plan_title", "phases", "labels", "tasks", "message", "ticket"),
    "lane": ("name", "base", "board"),
    "template": (),
}


def checked(template: str) -> str:
    if slip := re.search(r"(?:(?<!\$)\{\{|\$\{(?!\{))\s*((?:work|lane)\.\w+|template)\s*\}", template):
        raise ValueError(f"write it as ${{{{ {slip[1]} }}}}")
    for expression in expressions_in(template):
        for root, *rest in _paths(parse(expression)):
            if root not in _NAMES:
                raise ValueError(f'a template knows no "{root}"{suggestion(root, _NAMES)}')
            if rest and rest[0] not in _NAMES[root]:
                raise ValueError(f'"{root}" has no "{rest[0]}" here{suggestion(rest[0], _NAMES[root])}')
    return template


def _paths(node: dict[str, Any]) -> Iterator[list[str]]:
    """The chains of names that start at the top."""
    children: list[dict[str, Any]] = [child for child in node["children"] if type(child) is dict]
    if node["type"] == "field":
        yield [node["value"]]
    elif node["type"] == "subexpression" and all(child["type"] == "field" for child in children[:2]):
        yield [child["value"] for child in children[:2]]
    elif node["type"] != "expref":
        relative = node["type"].endswith(("projection", "subexpression", "index_expression", "pipe"))
        for child in children[:1] if relative else children:
            yield from _paths(child)


Template = Annotated[Word, AfterValidator(checked)]
