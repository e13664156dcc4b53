"""What a change takes out of CI. CI cannot be run here, so its files are compared."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, cast

import yaml

from ..checks.flags import Flag, flag
from .scripts import commands_in, runs_a_check
from .source_text import Edit, code_lines

Conditions = frozenset[str]
"""All that can keep a command from running, or from failing."""

_PATHS = re.compile(
    r"\.(?:github|gitea|forgejo)/(?:workflows|actions)/.*\.ya?ml|\.(?:circleci|buildkite|woodpecker|gitlab/ci)/.*\.ya?ml"
    r"|(?:\.gitlab-ci|\.travis|\.drone|\.woodpecker|azure-pipelines|bitbucket-pipelines)\.ya?ml|Jenkinsfile"
)
_FORGIVES = re.compile(r"""\b(?:continue-on-error|continueOnError|allow_failure|soft_fail)["']?\s*:(?!\s*false\b)""")
_COMMANDS = ("run", "script", "command", "commands", "uses", "bash")
_CONDITIONS = ("if", "when", "condition", "only", "except", "working-directory")
_ENDS_WELL = re.compile(r"exit 0$|set \+e\b")


def is_ci_file(path: str) -> bool:
    return _PATHS.fullmatch(path) is not None


def taken_out_of_ci(files: Mapping[str, Edit]) -> Iterator[Flag]:
    """A check may move to another job or file, and its tools may get other versions."""
    after: dict[str, list[Conditions]] = {}
    for edit in files.values():
        for command, conditions in _checks_in(edit.after):
            after.setdefault(command, []).append(conditions)
    for path, edit in files.items():
        old, new = ([line for line in code_lines(text) if _FORGIVES.search(line)] for text in (edit.before, edit.after))
        if len(new) > len(old):
            yield flag("checks_changed", path, f"CI now forgives a failure: `{new[-1].strip()}`")
        for command, conditions in _checks_in(edit.before):
            if command not in after:
                yield flag("checks_changed", path, f"CI no longer runs `{command}`")
                break
            if more := min((sorted(each - conditions) for each in after[command]), key=len):
                yield flag("checks_changed", path, f"CI runs `{command}` under a new condition: `{more[0]}`")
                break


def _checks_in(text: str | None) -> list[tuple[str, Conditions]]:
    try:
        # As text alone, so that `on` stays a word and no tag is unknown.
        data: Any = yaml.load(text or "", yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        data = {"run": text}
    return list(_walk({"run": text} if isinstance(data, str) else data, frozenset(), set()))


def _walk(node: Any, conditions: Conditions, seen: set[int]) -> Iterator[tuple[str, Conditions]]:
    """`seen` keeps aliases from multiplying the work."""
    if isinstance(node, str | None) or id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, dict):
        keys = cast(dict[str, Any], node)
        conditions |= {f"{key}: {line}" for key in _CONDITIONS for line in _texts(keys.get(key))}
        rules = (cast(dict[str, Any], rule) for rule in keys.get("rules") or () if isinstance(rule, dict))
        conditions |= {f"{key}: {line}" for rule in rules for key in _CONDITIONS for line in _texts(rule.get(key))}
        conditions |= {f"env: {name}" for name in _texts(keys.get("env")) if re.search("ADDOPTS|GOFLAGS", name)}
        conditions |= set(_of_triggers(keys["on"])) if "on" in keys else set[str]()
        commands = [
            each
            for key in _COMMANDS
            for script in _texts(keys.get(key))
            for each in commands_in(script.replace("; ", "\n"))
        ]
        own = conditions | set(filter(_ENDS_WELL.match, commands))
        yield from ((each, own) for each in commands if runs_a_check(each))
    for key, inner in cast(dict[str, Any], node).items() if isinstance(node, dict) else enumerate(node):
        # GitLab runs no job whose name begins with a dot, unless another extends it.
        yield from _walk(inner, conditions | ({"a hidden job"} if str(key).startswith(".") else set[str]()), seen)


def _of_triggers(on: Any) -> Iterator[str]:
    events = cast(dict[str, Any], on) if isinstance(on, dict) else dict.fromkeys(_texts(on))
    # Either of them checks a pull request.
    if not {"pull_request", "pull_request_target", "workflow_call"} & events.keys():
        yield "not for pull requests"
        yield from [] if "push" in events else ["not for pushes"]
    filters = events.get("pull_request", events.get("push"))
    for key, value in cast(dict[str, Any], filters).items() if isinstance(filters, dict) else ():
        if key.endswith("-ignore"):
            yield from (f"{key}: {each}" for each in _texts(value) if not re.search(r"(?i)docs?\b|\.(md|rst)\b", each))
        elif key == "paths" or (
            key == "branches" and not re.search(r"main|master|trunk|dev|\*", " ".join(_texts(value)))
        ):
            yield f"only for some {key}"


def _texts(value: Any) -> list[str]:
    """A text, the texts of a list, or the keys of a mapping."""
    return [each for each in ([value] if isinstance(value, str) else value or ()) if isinstance(each, str)]
