"""The field type of the house rules' templates, whose names are checked when the config is read."""

import re
from typing import Annotated

from pydantic import AfterValidator

from ..documents.fields import Word
from ..documents.model_errors import suggestion
from ..pipelines.expressions import expressions_in, outside_expressions, paths_in

_NAMES = {
    "work": ("title", "slug", "plan", "plan_title", "phases", "labels", "tasks", "message", "ticket"),
    "lane": ("name", "base", "board"),
    "template": (),
}


def checked(template: str) -> str:
    for text in outside_expressions(template):
        if slip := re.search(r"(?:(?<!\$)\{\{|\$\{(?!\{))\s*((?:work|lane)\.\w+|template)\s*\}", text):
            raise ValueError(f"write it as ${{{{ {slip[1]} }}}}")
    for expression in expressions_in(template):
        for root, *rest in filter(None, paths_in(expression)):
            if root not in _NAMES:
                raise ValueError(f'a template knows no "{root}"{suggestion(root, _NAMES)}')
            if rest and rest[0] not in _NAMES[root]:
                raise ValueError(f'"{root}" has no "{rest[0]}" here{suggestion(rest[0], _NAMES[root])}')
    return template


Template = Annotated[Word, AfterValidator(checked)]
