"""Adding to a YAML file that a person keeps, without touching the rest of it."""

import json
from collections.abc import Sequence
from typing import Any, cast

import yaml

from ..errors import Invalid, Refusal
from .yaml_file import read_yaml


def with_item(text: str, file: str, keys: Sequence[str], item: str) -> str:
    """`item` becomes the first of the list under `keys`. The keys are made where they are missing."""
    wanted = _added(read_yaml(text, file).data, keys, item)
    plain = text.replace("\r\n", "\n")
    if plain and not plain.endswith("\n"):
        plain += "\n"
    # The pure-Python loader counts characters, where libyaml counts bytes.
    root = yaml.compose(plain, yaml.BaseLoader)  # pyright: ignore[reportUnknownMemberType]
    start, end, addition = (
        _edit(plain, root, keys, item, -2) if root else (len(plain), len(plain), _block(keys, item, 0))
    )
    edited = plain[:start] + addition + plain[end:]
    try:
        if read_yaml(edited, file).data == wanted:
            return edited.replace("\n", "\r\n") if "\r\n" in text else edited
    except Invalid:
        pass
    raise Refusal(f"{file} is written in a way that laneherd cannot add to", f"add {item} to {'.'.join(keys)} yourself")


def _added(data: Any, keys: Sequence[str], item: str) -> Any:
    if not keys:
        return [item, *(data or ())]
    mapping = cast(dict[str, Any], data or {})
    return {**mapping, keys[0]: _added(mapping.get(keys[0]), keys[1:], item)}


def _edit(text: str, node: yaml.Node, keys: Sequence[str], item: str, outer: int) -> tuple[int, int, str]:
    """What to replace, and by what. `outer` is the column of the key that holds the node."""
    start, column = node.start_mark.index, node.start_mark.column
    if isinstance(node, yaml.ScalarNode):
        if node.value:
            return start, node.end_mark.index, json.dumps(_added(None, keys, item), ensure_ascii=False)
        next_line = text.find("\n", start) + 1 or len(text)
        return next_line, next_line, _block(keys, item, outer + 2)
    for key, value in node.value if isinstance(node, yaml.MappingNode) and keys else ():
        if key.value == keys[0]:
            return _edit(text, value, keys[1:], item, key.start_mark.column)
    if cast(yaml.CollectionNode, node).flow_style:
        inner = json.dumps(_added(None, keys, item), ensure_ascii=False)[1:-1]
        return start + 1, start + 1, f"{inner}, " if node.value else inner
    if keys:
        last = text.rfind("\n", 0, node.end_mark.index) + 1
        return last, last, _block(keys, item, column)
    return start - column, start - column, _block(keys, item, column)


def _block(keys: Sequence[str], item: str, column: int) -> str:
    lines = [*(f"{key}:" for key in keys), f"- {json.dumps(item, ensure_ascii=False)}"]
    return "".join(f"{' ' * (column + 2 * depth)}{line}\n" for depth, line in enumerate(lines))
