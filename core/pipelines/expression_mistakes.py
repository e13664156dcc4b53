"""What people write in JMESPath because other languages taught them to, and what they mean."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..text import one_line

_TOKEN = re.compile(
    r"""(?P<literal>'(?:\\.|[^'\\])*+'|`(?:\\.|[^`\\])*+`)
    |(?P<quoted>"(?:\\.|[^"\\])*+")
    |(?P<index>\[[-0-9:\s]*+\])
    |(?P<name>[A-Za-z_][A-Za-z0-9_]*+(?:-[A-Za-z_][A-Za-z0-9_]*+|-[0-9][A-Za-z0-9_]*+)*+)
    |(?P<number>-?[0-9]++(?:\.[0-9]++)?)
    |(?P<unclosed>['"`].*)
    |(?P<sign>\[\?|[=!]==?|[<>]=|&&|\|\||\S)""",
    re.VERBOSE | re.DOTALL,
)
_COMPARISONS = {"==", "!=", "<", "<=", ">", ">=", "=", "===", "!=="}
_CONSTANTS = {"true": "true", "false": "false", "null": "null", "True": "true", "False": "false", "None": "null"}
_OPERATORS = {"and": "&&", "or": "||", "AND": "&&", "OR": "||", "=": "==", "===": "==", "!==": "!="}
_TEXT_ARGUMENT = {("contains", ","), ("starts_with", ","), ("ends_with", ","), ("join", "(")}
_OPENING, _CLOSING = ("(", "[", "[?", "{"), (")", "]", "}")


@dataclass(frozen=True)
class _Token:
    kind: str = ""
    text: str = ""
    start: int = 0
    end: int = 0

    @property
    def is_constant(self) -> bool:
        return self.kind in ("literal", "number")

    @property
    def ends_value(self) -> bool:
        if self.kind == "sign":
            return self.text in (*_CLOSING, "@")
        return self.text not in (*_OPERATORS, "not", "")


@dataclass(frozen=True)
class _Slip:
    rule: str
    start: int
    end: int
    meant: str


def slip_in(expression: str) -> str | None:
    """The rules that the expression breaks, and the expression as it is written under them."""
    tokens = [_Token(str(found.lastgroup), found[0], *found.span()) for found in _TOKEN.finditer(expression)]
    slips = sorted(_slips([_Token(), _Token(), *tokens, _Token(), _Token()]), key=lambda slip: (slip.start, slip.end))
    if not slips:
        return None
    pieces: list[str] = []
    position = 0
    for slip in slips:
        pieces += [expression[position : slip.start], slip.meant]
        position = slip.end
    rules = ", and ".join(dict.fromkeys(slip.rule for slip in slips))
    return f"{rules}; write {one_line(''.join(pieces) + expression[position:], 300)}"


def _slips(tokens: list[_Token]) -> Iterator[_Slip]:
    opened: list[tuple[str, bool]] = []
    """For each open bracket, what stands before it and whether names were relative there."""
    relative = False
    for at in range(2, len(tokens) - 2):
        before, token, after = tokens[at - 1 : at + 2]
        if token.text in _OPENING:
            opened.append((before.text, relative))
            relative = relative or token.text == "[?" or before.text == "."
        elif token.text in _CLOSING and opened:
            relative = opened.pop()[1]
        elif token.text in ("|", "&") or (before.text, after.text) == (".", "("):
            relative = True
        elif token.text in ("!", "not") and before.text != ".":
            yield from _negation(tokens, at)
        elif token.kind == "quoted":
            if _is_text(tokens[at - 2 : at + 3], opened[-1][0] if opened else "", relative):
                meant = token.text[1:-1].replace('\\"', '"').replace("'", "\\'")
                yield _Slip("text goes in single quotes", token.start, token.end, f"'{meant}'")
        elif slip := _spelling(tokens[at - 2 : at + 2]):
            yield _Slip(slip[0], token.start, token.end, slip[1])


def _spelling(around: list[_Token]) -> tuple[str, str] | None:
    owner, before, token, after = around
    if token.kind == "number":
        if before.text == "." or (after.kind == "name" and after.start == token.end):
            return None
        return "a number goes in backticks", f"`{token.text}`"
    if token.kind == "name" and "-" in token.text:
        if before.text != ".":
            return "text goes in single quotes", f"'{token.text}'"
        if owner.text in ("steps", "inputs"):
            return "an id has no hyphen", token.text.replace("-", "_")
        return "a name with a hyphen goes in double quotes", f'"{token.text}"'
    if token.text in _CONSTANTS and before.text != "." and after.text != ":":
        return "true, false and null go in backticks", f"`{_CONSTANTS[token.text]}`"
    if token.text in _OPERATORS and (token.kind == "sign" or before.ends_value):
        return f'"{token.text}" is written {_OPERATORS[token.text]}', _OPERATORS[token.text]
    return None


def _is_text(around: list[_Token], function: str, relative: bool) -> bool:
    """Double quotes name a field. Where names are relative any field may exist, so only the position tells."""
    left, before, token, after, right = around
    if before.text == "." or after.text in (".", ":", "[", "[?") or after.kind == "index":
        return False
    if not relative:
        return True
    if before.text in _COMPARISONS or (function, before.text) in _TEXT_ARGUMENT:
        return not left.is_constant
    needs_no_quotes = token.text.isascii() and token.text[1:-1].isidentifier()
    return after.text in _COMPARISONS and right.kind == "name" and needs_no_quotes


def _negation(tokens: list[_Token], at: int) -> Iterator[_Slip]:
    """`!` binds more tightly than a dot, so `!a.b` is the field b of a boolean: null, whatever a.b is."""
    token, first = tokens[at : at + 2]
    if (first.kind not in ("name", "quoted") and first.text != "(") or first.text in (*_OPERATORS, "not"):
        return
    if (token.text, first.text) == ("!", "("):
        return
    end, depth, dotted = at + 1, 0, False
    while (part := tokens[end]).kind:
        joined = part.kind == "index" or part.text in ("(", "[", "[?", ".") or tokens[end - 1].text == "."
        if not (depth or joined or part is first):
            break
        dotted = dotted or (not depth and part.text == ".")
        depth += (part.text in _OPENING) - (part.text in _CLOSING)
        end += 1
    if dotted or token.text == "not":
        rule = '"not" is written !' if token.text == "not" else "! negates only the first name of a path"
        yield _Slip(rule, token.start, first.start, "!(" if dotted else "!")
        yield _Slip(rule, tokens[end - 1].end, tokens[end - 1].end, ")" if dotted else "")
