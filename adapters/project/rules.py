"""Reads the files that the check rules need and applies the rules, for `laneherd check` and `lane.verify`."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from ...core.checks.file_rules import (
    build_output,
    generated_files,
    is_asked_for,
    private_terms,
    published_among,
    usual_output,
)
from ...core.checks.packages import Tree, is_sample
from ...core.checks.plan_rules import plan_rules
from ...core.checks.rules import RuleResult, Versions
from ...core.config.check_section import CheckSettings
from ...core.config.model import Config
from ...core.documents.patterns import matching
from ...core.scheduling.work import Work
from ..git.changes import Changes
from .checkout import Checkout
from .files import read_text
from .never_committed import never_committed


def tree_at(root: Path, check: CheckSettings) -> Tree:
    return Tree(lambda path: (root / path).is_file(), Checkout(root, {}).skim, check.packages.exclude)


async def apply_rules(
    checkout: Checkout, config: Config, changes: Changes, work: Work | None = None
) -> list[RuleResult]:
    """Those that have something to look at. `work` is the lane's."""
    check, root = config.check, changes.git.cwd
    rules = await content_rules(config, changes, work.writes if work else ())
    if check.generated:
        rules.insert(2, generated_files(check.generated, changes.paths))

    def load(path: str) -> str | None:
        """A plan that git ignores is in the main checkout alone."""
        text = read_text(root / path, path)
        return checkout.read(path) if text is None else text

    files = await markdown_files(check, changes)
    return rules + await asyncio.to_thread(plan_rules, files, load, check.plans.review_gates)


async def content_rules(config: Config, changes: Changes, writes: Sequence[str]) -> list[RuleResult]:
    """Those about what no commit may hold."""
    check = config.check
    found = await _build_output(check, changes, writes)
    # What a build has made, and git does not ignore, is named once as that.
    unbuilt = [path for path in changes.paths if path not in found]
    rules = [build_output(found, changes.staged), await never_committed(changes, unbuilt, check.allow)]
    if check.published.terms and (published := published_among(changes.present, check.published)):
        rules.append(await asyncio.to_thread(private_terms, check.published.terms, await changes.versions(published)))
    return rules


def terms_for(config: Config, changed: Sequence[str]) -> Sequence[str]:
    """The private terms, if a commit of these paths is published, and its message with it."""
    return config.check.published.terms if published_among(changed, config.check.published) else ()


async def markdown_files(check: CheckSettings, changes: Changes) -> dict[str, Versions]:
    """The changed ones that may be plans or boards."""
    paths = [path for path in changes.present if path.lower().endswith((".md", ".markdown"))]
    paths = matching(paths, check.plans.paths) if check.plans.paths else [p for p in paths if not is_sample(p)]
    return {path: file for path, file in (await changes.versions(paths)).items() if file}


async def _build_output(check: CheckSettings, changes: Changes, writes: Sequence[str]) -> dict[str, str]:
    if check.build_output is not None:
        return {path: path for path in matching(changes.present, check.build_output)}
    tree = tree_at(changes.git.cwd, check)
    new = [path for path in changes.present if changes.before[path] is None]
    found = {path: output for path in new if (output := usual_output(path, tree.has_manifest))}
    if not found:
        return {}
    # A project that commits its dist/ means to.
    tracked = set(await changes.git.names("ls-tree", "-r", "-d", "-z", "--name-only", changes.fork))
    return {path: output for path, output in found.items() if not (output in tracked or is_asked_for(output, writes))}
