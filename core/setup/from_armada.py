"""Converts Armada's armada.toml to a config and a tracker board."""

import re
import shlex
import tomllib
from collections.abc import Callable, Collection, Mapping
from typing import Any, cast

from ..config.model import Config
from ..documents.yaml_file import Document
from ..errors import Refusal
from ..sources.source_format import Recipe
from ..text import one_line
from ..tickets.tracker_board import read_tracker_board
from .conversion import Conversion, Draft, ForeignKeys, Keys, minutes, python_pattern

FILE = "armada.toml"
_CALLS = r"(?:make|just|(?:npm|pnpm|yarn|bun)(?: run)?)"
_LEADING = {
    "install": re.compile(
        r"(?:(?:npm|pnpm|yarn|bun|poetry|pdm|bundle|composer) (?:ci|install)|(?:uv|pdm) sync|mix deps\.get)"
        r"(?: [\w =-]*)?"
    ),
    "lint": re.compile(rf"{_CALLS} lint"),
    "typecheck": re.compile(rf"{_CALLS} type-?check"),
}
"""In the order in which a lane runs them."""
_SHARES_BADLY = re.compile(r"[;#\n]|\|\||(?<!&)&(?!&)|\b(?:cd|export|exit|exec|source)\b")
_SHORT_PARTS = ["What changes", "Why", "Done when", "Depends on"]
_PROFILE_KEYS = {"model": "model", "effort": "effort", "extra_args": "args", "when": "description"}
_ONE_LIMIT = "lanes.command_timeout holds for every command"
_REASONS = {
    "project": "a project is its repository, and needs no name",
    "tracker.language": "laneherd speaks English",
    "tracker.labels": "tickets get the labels laneherd:planning, laneherd:working and so on",
    "tracker.lint.in_short": "its parts are asked for, under any heading",
    "policy.validation*.then": "ask_when has its rule; put what to show in the conventions, with laneherd show-owner",
    "policy.coordinator_minutes": "a request is brought up again after 10, 30 and 70 minutes",
    "policy.attachments_*": "attachments stay on this machine",
    "policy.not_started_minutes": "the engine starts each agent itself, and sees when that fails",
    "policy.launch_grace_minutes": "the engine starts each agent itself, and sees when that fails",
    "policy.ci_wait_minutes": "the engine waits for checks, and no agent",
    "merge.notify_paths": "all work is checked against its base before it merges",
    "ci.failure_patterns": "the names of failed tests are read from the usual tools' output",
    "acceptance*.timeout_minutes": _ONE_LIMIT,
    "acceptance*.max_runs": "the lane pipeline's retry.max bounds all repairs",
    "deploy.target*.timeout_minutes": _ONE_LIMIT,
    "deploy.target*.pause_on_failure": "a failed deploy or smoke test always holds merges",
    "deploy.target": "deploys are read from the runs of watch.deploy.workflow on the base branch",
    "jobs": "a long job needs no declaration: laneherd job start",
    "reservations": "a plan's serial markers keep lanes from taking the same thing",
    "secrets": "name each under lanes.env, as ${{ secrets.NAME }}",
    "*.permissions": "permissions are never widened for you; set the profile's permissions.mode",
    "conductor": "lanes run on your own machines, and not in Conductor",
}


def from_armada(
    text: str, config: Draft, boards: Collection[str], recipes: Mapping[str, Callable[[], Recipe]]
) -> Conversion:
    """`boards` has the names of the project's tracker boards."""
    conversion = Conversion(FILE, config)
    try:
        top = ForeignKeys(conversion, tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        next = "correct it or move it away, then run laneherd init again"
        raise Refusal(f"{FILE}: not valid TOML: {error}", next) from None
    top["github"].carry("repository", "forge", lambda repo: {"kind": "github", "repo": repo})
    _tracker(top["tracker"], boards, Draft(lambda document: read_tracker_board(document, recipes)))
    _policy(top["policy"])
    _gates(top)
    top["git"].carry("sign", "lanes.sign", _one_of({"inherit": True, "off": False}))
    top["brief"].carry("extra", "lanes.conventions")
    top["ci"].carry("setup_steps", "ci.setup_steps")
    for known in top["ci"].entries("known_failure"):
        keys = known.renamed(pattern="pattern", check="check", note="ticket")
        known.carry_whole("ci.flakes", [keys | {"pattern": python_pattern(keys.get("pattern"))}])
    for target in top["deploy"].entries("target"):
        _deploy(target)
    if "smoke" in config.keys.get("watch", {}).get("deploy", {}):
        conversion.notes.append("Smoke tests run right after a merge, until watch.deploy.workflow names the deploy.")
    # Those for herdr come first, since they were written for this machine.
    _profiles(top["herdr"], "harness")
    _profiles(top["conductor"], "agent")
    top.leave_the_rest(_REASONS)
    return conversion


def _tracker(tracker: ForeignKeys, boards: Collection[str], board: Draft) -> None:
    if tracker.get("program_root") is None or "linear" in boards:
        if tracker.rest:
            tracker.leave('there is a board "linear" already' if "linear" in boards else "it has no program_root")
        return
    keys = {"tracker": "linear", "with": {"token": "${{ secrets.LINEAR_API_KEY }}"}}
    if not tracker.carry_whole("", keys | tracker.renamed(root="program_root"), board):
        return
    tracker.rest.setdefault("ready_label", "ready-for-agent")
    tracker.carry("ready_label", "ready_label", draft=board)
    tracker.carry("parked_label", "hold_labels", lambda label: [label], board)
    if isinstance(tracker.get("lint"), dict):
        for theirs, ours, usual in (("in_short_parts", "sections", _SHORT_PARTS), ("title_max", "title_max", 60)):
            tracker["lint"].rest.setdefault(theirs, usual)
            tracker["lint"].carry(theirs, f"lint.{ours}", draft=board)
    tracker.conversion.files["boards/linear.yaml"] = board.keys
    tracker.conversion.notes.append(
        "The tickets are a board: export LINEAR_API_KEY, then laneherd start linear --dry-run"
    )


def _policy(policy: ForeignKeys) -> None:
    policy.carry("max_workers", "lanes.max")
    policy.carry("silence_minutes", "agents.silent_after", minutes)
    policy.carry("quiet_minutes", "lanes.report_within", minutes)
    usual = {"plans": "approve", "approval_label": "needs-plan-approval", "pre_approved_label": "plan-approved"}
    for key, value in usual.items():
        policy.rest.setdefault(key, value)
    if policy.get("plans") == "approve":
        policy.conversion.notes.append("lanes.pipeline is plan-first: as before, each agent's plan waits for approval.")
    policy.carry("plans", "lanes.pipeline", _one_of({"approve": "plan-first", "pre-approved": "lane"}))
    both = f"{policy.get('approval_label')}, {policy.get('pre_approved_label')}"
    policy.carry("approval_label", "lanes.pipelines", lambda label: {str(label): "plan-first"})
    policy.carry("pre_approved_label", "lanes.pipelines", lambda label: {str(label): "lane", both: "plan-first"})
    has_rule = policy.get("merge_approval") is not None
    is_rule_lost = has_rule and not policy.carry("merge_approval", "ask_when", lambda rule: [rule])
    for validation in policy.entries("validation"):
        validation.carry("when", "ask_when", lambda rule: [rule])
    _approval(policy.conversion, is_rule_lost)


def _approval(conversion: Conversion, is_rule_lost: bool) -> None:
    """The user's own config counts too, and may be looser or stricter than the default."""
    config = conversion.config
    applying = cast(Config, config.read(Document("", config.keys))).approval
    if is_rule_lost and applying != "publish":
        config.add({"approval": "merge"})
    elif config.keys.get("ask_when") and applying != "publish":
        until = "Every merge asks you until you set approval: never. Then only" if applying == "merge" else "Only"
        conversion.notes.append(f"{until} flagged work and what falls under ask_when waits for you.")
    elif applying == "never":
        conversion.notes.append("Work that passes its checks merges unasked: your own config has approval: never.")
    elif applying == "merge":
        conversion.notes.append("Every merge asks you, until you set approval: never.")


def _gates(top: ForeignKeys) -> None:
    gates = top["gates"]
    if gates.get("required_checks"):
        gates.carry("required_checks", "merge.required_checks")
    gates.carry("local_commands", "commands", _commands)
    top["merge"].carry("queue_retest", "merge.behind", _one_of({"ci": "update", "local": "test"}))
    for check in top.entries("acceptance"):
        name, keys = str(check.take("name") or check.place[-1]), check.renamed(run="command", paths="paths")
        if fault := _needs_armada(keys.get("run")):
            check.leave(fault)
        else:
            check.carry_whole("merge.acceptance", {name: keys})


def _commands(given: Any) -> Keys:
    if not isinstance(given, list):
        raise ValueError("it has to be a list")
    lines = [str(line).strip() for line in cast(list[Any], given)]
    if fault := _needs_armada(lines):
        raise ValueError(fault)
    keys = {name: lines.pop(0) for name, form in _LEADING.items() if lines and form.fullmatch(lines[0])}
    # Each had a shell of its own.
    apart = [f"sh -c {shlex.quote(line)}" if lines[1:] and _SHARES_BADLY.search(line) else line for line in lines]
    return keys | ({"test": " && ".join(apart)} if lines else {})


def _deploy(target: ForeignKeys) -> None:
    name = str(target.get("github_environment") or target.get("name") or target.place[-1])
    smoke = target.get("smoke")
    if fault := _needs_armada(smoke):
        target.leave(fault, "smoke")
    target.renamed(name="name", environment="github_environment", smoke="smoke")
    target.carry_whole(
        "watch.deploy", {"environments": [name]} | ({"smoke": {name: smoke}} if smoke and not fault else {})
    )


def _profiles(runtime: ForeignKeys, kind_key: str) -> None:
    config, in_herdr = runtime.conversion.config, kind_key == "harness"
    for name in [*runtime["profiles"].rest]:
        profile = runtime["profiles"][name]
        kind = profile.take(kind_key)
        keys = {"kind": "opencode" if kind == "deepseek" else kind} | ({"terminal": "herdr"} if in_herdr else {})
        if name in config.keys.get("agents", {}).get("profiles", {}):
            profile.leave(f'there is a profile "{one_line(name, 60)}" already')
        elif profile.carry_whole("agents.profiles", {name: keys}):
            model = str(profile.get("model") or "")
            if kind == "claude" and not in_herdr and not re.fullmatch(r"claude-.*|[a-z]*", model):
                profile.leave(f"{one_line(model, 60)} is Conductor's name; give the profile Claude Code's", "model")
            for theirs, ours in _PROFILE_KEYS.items():
                profile.carry(theirs, "agents.profiles", lambda value: {name: {ours: value}})  # noqa: B023
    runtime.carry("default_profile", "agents.default")
    for rule in runtime.entries("routing"):
        labels, profile = rule.take("labels"), rule.take("profile")
        labels = cast(list[Any], labels) if isinstance(labels, list) else [labels]
        rule.carry_whole("agents.routes", [{"label": label, "profile": profile} for label in labels])


def _one_of(meanings: Keys) -> Callable[[Any], Any]:
    def meaning(word: Any) -> Any:
        if str(word) not in meanings:
            raise ValueError(f"it has to be {' or '.join(meanings)}")
        return meanings[word]

    return meaning


def _needs_armada(command: Any) -> str | None:
    return "it uses Armada's command or its variables" if re.search(r"\barmada |\bARMADA_", str(command)) else None
