"""Reads the paths out of a Writes cell."""

import re

from ..documents.markdown import Cell
from ..scheduling.writes import BadPattern, check_pattern
from .cell_text import REMARK, fold, is_nothing

_CODE = re.compile(r"`([^`]*)`|<code>([^<]*)</code>")
# Markdown turns NUL into U+FFFD, so it cannot come from the cell.
_HELD = re.compile("\0(\\d+)\0")
_SEPARATOR = re.compile(r"[;\n]|,(?![^{}]*\})| (?:and|und|[+&·]) ")
_PATH_LIKE = re.compile(r"[/*\\]|\.\w{2}|\w\w\.\w|file$")
_BOLD = re.compile(r"^\*\*([^*/][^*]*)\*\*$")
_PLACEHOLDER = re.compile(r"<[^<>/]*>")


def read_writes(cell: Cell) -> list[str]:
    codes: list[str] = []

    def hold(code: re.Match[str]) -> str:
        codes.append(code[1] or code[2] or "")
        return f" \0{len(codes) - 1}\0 "

    if is_nothing(cell.typed):
        return []
    if fold(cell.text) in ("all", "any", "anywhere", "everything", "alles"):
        return ["**"]
    paths: list[str] = []
    for entry in _SEPARATOR.split(REMARK.sub("", _CODE.sub(hold, cell.typed))):
        words = [word for word in _BOLD.sub(r"\1", entry.strip()).split() if not is_nothing(word)]
        found: list[str] = []
        for word in words:
            if held := _HELD.fullmatch(word):
                found += _SEPARATOR.split(codes[int(held[1])])
            elif "\0" in entry and not word.strip("*_/"):
                continue
            elif (len(words) == 1 and word != "etc.") or _PATH_LIKE.search(word):
                found.append(re.sub(r"(?<=[\w/])[.:]$", "", word))
        if len(words) > 1 and not found:
            raise BadPattern(f'"{entry.strip()}" in Writes is not a path; put paths in backticks, remarks in (…)')
        paths += [_PLACEHOLDER.sub("*", path.strip()) for path in found if not is_nothing(path) or path == "."]
    for path in paths:
        check_pattern(path)
    return paths
