"""Whose text agents may read, on a tracker board and in a source."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..text import is_among

_ALL, _CUSTOMERS = "all", "customers"
_OF_A_CUSTOMER = " (customer)"
MIXED = '"trust" is either "all" or a list of authors; only "customers" may stand beside "all"'


def jira_name(user: Mapping[str, Any] | None) -> str:
    """Anyone can be a service desk's customer, and under any name, so theirs is marked."""
    name = (user or {}).get("displayName") or ""
    return name + _OF_A_CUSTOMER if user and user.get("accountType") == "customer" else name


def is_trusted(author: str, trust: Sequence[str]) -> bool:
    if _ALL in trust:
        return _CUSTOMERS in trust or not author.endswith(_OF_A_CUSTOMER)
    return is_among(author, trust)


def is_mixed(trust: Sequence[str]) -> bool:
    return is_among(_ALL, trust) and set(trust) - {_CUSTOMERS} != {_ALL}
