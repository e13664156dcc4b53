"""Converts jackherd's config.json to a config and sources."""

import json
import re
import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, cast

from ..documents.extglobs import plain_pattern
from ..errors import Refusal
from ..sources.source_file import read_source
from ..sources.source_format import source_name
from ..text import one_line, slug, some, unused
from .conversion import Conversion, Draft, ForeignKeys, Keys, minutes, python_pattern

FILE = ".jackherd/config.json"
SUPPLEMENTS = ".claude/project"
_REVIEWERS = {"spec-review": "plan", "uncle-bob": "design", "security-audit": "security", "devops": "operations"}
_STEP = re.compile(r"\.?\[(-?[0-9]+)\]|\.([^.\[\]\s|]+)")
_ANY_PATH = "laneherd start takes the path of any board or plan"
_REASONS = {
    "$schema": "the new config points at a schema of its own",
    "responseLanguage": "laneherd speaks English; ask for another language in a skill's supplement",
    "planLanguage": "there is no setting for the language of plans",
    "planDirectory": _ANY_PATH,
    "board": _ANY_PATH,
    "sprintPattern": _ANY_PATH,
    "worktreeDirectory": "worktrees are under LANEHERD_HOME, outside the repository",
    "skillPrefix": "the skills always have the prefix laneherd-",
    "lanes.lockFile": "the usual lock files are known, and lanes.lock_files takes the command for another",
    "models.review": "no reviewer route uses it; give a reviewer a profile under check.reviewers",
    "models.orchestrate": "the engine runs the board, and a coordinator has the model that you start it with",
    "models": "a model belongs to a profile; add one under agents.profiles",
    "plans.fetchIntervalMinutes": "watch.every says how often the forge is read",
    "plans.linkKinds": "the views list a plan's links by their text, with no kinds or icons",
    "plans.context.windows": "agents report their window, and agents.context.window is for one that does not",
    "check.publicContent.reviewer": "route a reviewer to these paths under check.reviewers",
    "check.looseTests": "commands.test covers what lies outside any package",
}


def from_jackherd(text: str, file: str, config: Draft, taken: Collection[str] | None) -> Conversion:
    """`taken` has the names of the project's sources, and is None for the user's own config."""
    conversion = Conversion(file, config)
    top = ForeignKeys(conversion, _parsed(text, file))
    config.add({"approval": "publish"})
    conversion.notes.append("approval is publish: as before, you are asked before work is pushed.")
    top.carry("baseBranch", "base_branch")
    for name in ("install", "lint", "typecheck", "test", "dev", "format"):
        top["commands"].carry(name, f"commands.{name}")
    top["lanes"].carry("copy", "lanes.copy")
    _agents(top)
    _watch(top["watch"])
    _check(top)
    for source in top["watch"].entries("sources"):
        if taken is None:
            source.leave(f"a source belongs to a project: copy it to {FILE} there, and run laneherd init")
        else:
            _source(source, taken)
    if conversion.files:
        conversion.notes.append('A source\'s reports leave out the body until its "trust" names the authors, or all.')
    top.leave_the_rest(_REASONS)
    return conversion


def supplements_note(names: Sequence[str]) -> str:
    """`names` are the files in `SUPPLEMENTS`, which may hold rules that the owner counts on."""
    return (
        f"{SUPPLEMENTS} is not read ({some(names)}): copy what a chat needs to .laneherd/skills/NAME.md, "
        "and what a lane needs to .laneherd/conventions.md."
    )


def expression(path: Any) -> str:
    """The JMESPath that finds what jackherd's path does."""
    if not isinstance(path, str) or not path or (path != "." and _STEP.sub("", path)):
        raise ValueError(f'"{one_line(str(path), 60)}" is no path of .key and [n]')
    steps = [f"[{int(index)}]" if index else f".{_key(key)}" for index, key in _STEP.findall(path)]
    whole = "@" + "".join(steps)
    # Bare, these would be taken for a slip.
    return whole if re.match(r'@(?!\.)|@\.("|(?i:true|false|null|none|not)\b)', whole) else whole[2:]


def _key(key: str) -> str:
    return key if key.isascii() and key.isidentifier() else json.dumps(key, ensure_ascii=False)


def _parsed(text: str, file: str) -> Keys:
    next = "correct it or move it away, then run laneherd init again"
    try:
        data = json.loads((text.strip() and text) or "{}")
    except json.JSONDecodeError as error:
        raise Refusal(f"{file}:{error.lineno}: not valid JSON: {error.msg}", next) from None
    if not isinstance(data, dict):
        raise Refusal(f"{file}:1: the file must be keys with values", next)
    return cast(Keys, data)


def _agents(top: ForeignKeys) -> None:
    top["models"].carry("implement", "agents.profiles.claude.model")
    if top["terminal"].get("adapter") == "none":
        top["terminal"].take("adapter")
    top["terminal"].carry("adapter", "agents.profiles.claude.terminal")
    context = top["plans"]["context"]
    context.carry("defaultWindow", "agents.context.window")
    for table, to in ((context, "agents.context"), (context["coordinator"], "agents.context.coordinator")):
        # Together, since one has to stay below the other.
        given = {ours: table.get(f"{ours}At") for ours in ("warn", "alert") if table.get(f"{ours}At") is not None}
        percents = {name: _percent(value) for name, value in given.items()}
        for name in given:
            table.carry(f"{name}At", to, lambda _: percents)  # noqa: B023


def _percent(share: Any) -> Any:
    return round(share * 100) if type(share) in (int, float) and 0 <= share <= 1 else share


def _watch(watch: ForeignKeys) -> None:
    for key in ("workflow", "environments"):
        watch["deploy"].carry(key, f"watch.deploy.{key}")
    if isinstance(watch.get("feedback"), bool):
        watch.carry("feedback", "watch.feedback.report")
    watch["feedback"].carry("ignore", "watch.feedback.ignore")
    for key in ("deployments", "authors"):
        watch["previews"].carry(key, f"watch.previews.{key}")
    watch["previews"].carry("urlPattern", "watch.previews.url_pattern", python_pattern)


def _check(top: ForeignKeys) -> None:
    check = top["check"]
    check.carry("lintFilesCommand", "check.lint_files", _shell)
    for own in check.entries("checks"):
        _respell(own, "globs")
        keys = own.renamed(name="name", run="command", paths="globs")
        own.carry_whole("check.checks", [keys | {"run": _shell(keys.get("run"))}])
    routes = check.entries("reviewerRoutes")
    reviewing = {"kind": "claude", "model": top["models"].get("review")}
    has_profile = bool(routes) and top["models"].carry("review", "agents.profiles.review", lambda _: reviewing)
    for route in routes:
        _respell(route, "globs")
        keys = route.renamed(name="reviewer", paths="globs", why="why") | ({"profile": "review"} if has_profile else {})
        name = str(keys.get("name", "")).lstrip("/").removeprefix(str(top.get("skillPrefix") or "")).removeprefix("jh-")
        if not name or not (keys.get("why") or name in (*_REVIEWERS, *_REVIEWERS.values())):
            route.leave('a reviewer that is not built in needs a name, and "why": what it should look for')
        else:
            route.carry_whole("check.reviewers", [keys | {"name": _REVIEWERS.get(name, name)}])
    for owned in check.entries("generatorOwned"):
        _respell(owned, "glob")
        owned.carry_whole("check.generated", [owned.renamed(paths="glob", by="generator")])
    _respell(check, "buildArtifacts")
    _respell(check["publicContent"], "globs")
    _respell(check["publicContent"], "exclude", excludes=True)
    check.carry("buildArtifacts", "check.build_output")
    if check["publicContent"].carry("globs", "check.published.paths"):
        top.conversion.notes.append("No private names are gathered: list yours under check.published.terms.")
    check["publicContent"].carry("exclude", "check.published.exclude")


def _respell(table: ForeignKeys, key: str, excludes: bool = False) -> None:
    """Where no pattern means the same as a glob, more is checked and never less."""
    given, patterns = table.get(key), list[Any]()
    for glob in cast(list[Any], given) if isinstance(given, list) else [given]:
        pattern, exact = plain_pattern(glob) if isinstance(glob, str) else (glob, True)
        if not exact and excludes != pattern.startswith("!"):
            table.mention(f'no pattern means "{glob}", so those files are checked too', key)
            continue
        if not exact:
            table.mention(f'no pattern means "{glob}"; "{pattern}" stands for it, and matches more', key)
        patterns.append(pattern)
    if given is not None:
        table.rest[key] = patterns if isinstance(given, list) or not patterns else patterns[0]


def _shell(command: Any) -> Any:
    return shlex.join(map(str, cast(list[Any], command))) if isinstance(command, list) else command


def _source(source: ForeignKeys, taken: Collection[str]) -> None:
    conversion, fields = source.conversion, source["map"]
    wanted = str(source.take("name") or "")
    name = slug(wanted) or "source"
    with suppress(ValueError):
        name = source_name(wanted)
    if name in taken:
        source.leave(f'there is a source "{name}" already')
        return
    # Some file systems take two names that differ in case for one.
    stem = unused(name.lower(), [path.removeprefix("sources/").removesuffix(".yaml") for path in conversion.files])
    name = name if stem == name.lower() else stem
    draft = Draft(lambda document: read_source(document, name, {}))
    try:
        keys = {"name": name, "command": source.take("command")}
        keys |= {key: expression(path) for key, path in source.renamed(items="items").items()}
        keys["map"] = {key: expression(path) for key, path in fields.renamed(id="id", updated_at="updatedAt").items()}
    except ValueError as error:
        source.leave(str(error))
        return
    if not source.carry_whole("", keys, draft):
        return
    for key in [*fields.rest]:
        fields.carry(key, "map", lambda path: {key: expression(path)}, draft)  # noqa: B023
    source.carry("every", "every", minutes, draft)
    source.carry("reportOn", "report_on", _field_names, draft)
    for theirs, ours in {"ignoreAuthors": "ignore_authors", "reportLimit": "report_limit", "lane": "lane"}.items():
        source.carry(theirs, ours, draft=draft)
    conversion.files[f"sources/{stem}.yaml"] = draft.keys
    if name != wanted:
        conversion.notes.append(f'The source "{one_line(wanted, 60)}" is now called {name}.')
    if draft.keys["command"][0] == "gh":
        conversion.notes.append(f'The source {name} uses the login of gh: GH_TOKEN reaches it only through its "env".')


def _field_names(names: Any) -> Any:
    if not isinstance(names, list):
        return names
    return ["updated_at" if name == "updatedAt" else name for name in cast(list[Any], names)]
