"""What each kind of agent supports, found by asking its adapter."""

from typing import Any, get_args

from ...adapters.agents import kind_of
from ...core.agents.profile import BUILT_IN, OwnKind, Profile
from .markdown import table

_TOOLS = [["Bash"], ["Read"], ["Edit"]]
_RULES = [["Bash"], ["Bash(ls)"], ["Read(//srv/data/**)"], ["WebFetch(domain:example.com)"]]
_SAMPLES: dict[str, list[Any]] = {
    "effort": ["high"],
    "system_prompt": ["Be brief."],
    "tools": _TOOLS,
    "deny_tools": _TOOLS,
    "mcp_servers": [{"db": {"command": "db"}}, {"db": {"type": "sse", "url": "https://example.com"}}],
    "permissions.allow": _RULES,
    "permissions.deny": _RULES,
}
"""By setting, the values with which each adapter is tried."""


def _profile(kind: str, **settings: Any) -> Profile:
    return Profile.model_validate({"kind": kind, "command": [kind], **settings})


def _support(kind: str, setting: str) -> str:
    section, _, key = setting.partition(".")
    profiles = [_profile(kind, **{section: {key: value} if key else value}) for value in _SAMPLES[setting]]
    taken = [kind_of(profile).unenforceable(profile) is None for profile in profiles]
    return "yes" if all(taken) else "some" if any(taken) else "no"


def support_table() -> str:
    kinds = list(dict.fromkeys([*BUILT_IN, *get_args(OwnKind)]))
    rows = [[f"`{setting}`", *(_support(kind, setting) for kind in kinds)] for setting in _SAMPLES]
    rows.append(["Sessions", *(", ".join(kind_of(_profile(kind)).sessions) or "no" for kind in kinds)])
    return table(["Setting", *(f"`{kind}`" for kind in kinds)], rows)
