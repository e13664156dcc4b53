"""Whether a change needs an approval. The steps, the gate, `merge --dry-run` and `start` all ask here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..config.check_section import Reviewer
from ..config.model import Config
from ..documents.patterns import matching

Stage = Literal["publish", "merge"]
Ground = Literal[
    "merge.by", "integration branch", "edited plan", "policy", "unchecked", "doubt", "path", "flag", "rule", "unjudged"
]
RuleState = Literal["clear", "asks", "unjudged"]
"""What the rules of `ask_when` say of a change."""
Links = Mapping[str, Sequence[str]]
"""The settings that are symbolic links, each with the files and folders that it leads to."""


@dataclass(frozen=True)
class ApprovalFacts:
    """What the policy knows of a change. The defaults are those of ordinary work."""

    hosted: bool
    into_integration_branch: bool = False
    is_integration_branch: bool = False
    is_edited_plan: bool = False
    """An edit to the plan that was saved after the owner's `start`."""
    is_in_doubt: bool = False
    """It is no longer what the owner has started or queued."""
    has_left_its_board: bool = False
    changed: Sequence[str] = ()
    links: Links = field(default_factory=dict[str, Sequence[str]])
    is_flagged: bool = False
    """It has a flag that asks, or it has not been judged yet."""
    rules: RuleState = "clear"
    is_guest: bool = False
    """Maintainers may merge it once it is published, so whatever would ask at the merge asks before that."""


def why_ask(config: Config, stage: Stage, facts: ApprovalFacts) -> Ground | None:
    """None if it may go on unasked."""
    # Nothing reaches the base branch by these merges, and the integration branch's own always asks. That request
    # tells only of its board's rows.
    if facts.into_integration_branch:
        return "doubt" if facts.has_left_its_board and stage == "merge" else None
    if stage == "publish" and not facts.is_guest:
        return "policy" if config.approval == "publish" else None
    grounds: dict[Ground, bool] = {
        "merge.by": config.merge.by == "person" or (facts.is_guest and stage == "merge"),
        "integration branch": facts.is_integration_branch,
        "edited plan": facts.is_edited_plan,
        "policy": config.approval != "never",
        "unchecked": not config.is_checked(facts.hosted),
        "doubt": facts.is_in_doubt,
        "path": bool(asking_paths(config, facts.changed, facts.links)),
        "flag": facts.is_flagged,
        "rule": facts.rules == "asks",
        # The last, so that no judge is paid for a change that asks anyway.
        "unjudged": facts.rules == "unjudged",
    }
    return next((ground for ground, holds in grounds.items() if holds), None)


def reviewers_for(config: Config, *, into_integration_branch: bool, by_a_model: bool) -> Sequence[Reviewer]:
    """Where no person looks at a model's work, the plan reviewer does."""
    is_unseen = into_integration_branch or (config.approval == "never" and config.merge.by != "person")
    wanted = is_unseen and by_a_model and config.check.wants_a_second_opinion
    return [*config.check.routes, *([Reviewer(name="plan")] if wanted else [])]


def asking_paths(config: Config, changed: Sequence[str], links: Links) -> list[str]:
    """Those that no policy lets through. laneherd's own settings are among them, or an agent could loosen them."""
    servers = (server for profile in config.agents.profiles.values() for server in profile.mcp_servers.values())
    # A server that is defined there may ask for any of the owner's variables.
    settings = [
        "/.laneherd",
        ".laneherd/**",
        *(["/.mcp.json"] if any(server.is_only_named for server in servers) else []),
    ]
    targets = tuple(f"{target}/" for link in matching([*links], settings) for target in links[link])
    linked = (path for path in changed if f"{path}/".startswith(targets))
    return sorted({*matching(changed, config.always_ask), *matching(changed, settings), *linked})
