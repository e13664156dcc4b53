"""The ways in which a secret can come back in a program's output or a server's answer."""

import json
import re
import string
from collections.abc import Iterable
from typing import Any, cast
from urllib.parse import quote, quote_plus

_SHORTEST = 4
_ESCAPED_IN_URLS = (string.punctuation, string.punctuation.replace("/", ""), '"#<>', '"#<>?`{}')
"""The punctuation that gets percent-encoded: by servers, with or without slashes, and by httpx in query and path."""


class Mask:
    """For what is read in this process. A child's output is masked by its supervisor."""

    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = sorted(as_printed(as_sent(secrets)), key=len, reverse=True)
        # Some servers escape slashes in JSON, or percent-encode in lower case.
        wanted = [re.escape(each).replace("/", r"\\?/") for each in spellings if len(each) >= _SHORTEST]
        self._pattern = re.compile(re.sub("%[0-9A-F]{2}", r"(?i:\g<0>)", "|".join(wanted)) or "(?!)")

    def text(self, text: str) -> str:
        return self._pattern.sub("***", text)

    def value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.value(item) for key, item in cast(dict[str, Any], value).items()}
        if isinstance(value, list):
            return [self.value(item) for item in cast(list[Any], value)]
        return self.text(value) if isinstance(value, str) else value


def as_sent(secrets: Iterable[str]) -> set[str]:
    """The secrets as they travel in a URL, and so as a server may echo them."""
    spellings: set[str] = set()
    for secret in secrets:
        raw = secret.encode(errors="surrogateescape")
        spellings |= {quote(raw, safe="".join(set(string.punctuation) - set(escaped))) for escaped in _ESCAPED_IN_URLS}
        spellings |= {secret, quote_plus(raw)}
    return spellings


def as_printed(values: Iterable[str]) -> list[str]:
    """The secrets as programs print them: plain, line by line, in JSON, and in JSON that is quoted in JSON."""
    spellings: set[str] = set()
    for value in values:
        spellings |= {value, value.strip()}
        # Shorter lines are punctuation, such as the braces of a key file.
        spellings |= {line for line in map(str.strip, value.splitlines()) if len(line) >= _SHORTEST}
    for _depth in range(2):
        spellings |= {json.dumps(text, ensure_ascii=only)[1:-1] for text in spellings for only in (True, False)}
    return [text for text in spellings if text.strip()]
