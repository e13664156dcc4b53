"""preview.wait and deploy.wait."""

import math

from pydantic import BaseModel, Field

from ..core.documents.fields import Format, Word
from ..core.documents.model_errors import suggestion
from ..core.pipelines.outcomes import Waiting, failed
from ..engine.forge.wait import meanwhile
from ..engine.steps.lane import Lane
from ..engine.steps.registry import NoArguments, step
from ..journal import probes, runs
from ..journal.db.conditions import at_least
from ..journal.records.forge import ProbeRecord

NO_PREVIEW = 3600
NO_DEPLOY = 6 * 3600


class Previewed(BaseModel):
    url: str | None = Field(description="Null if the work was merged before it had one")


class DeployArgs(Format):
    target: Word | None = Field(default=None, description="The deploy target; by default all")


class Deployed(BaseModel):
    commits: dict[str, str] = Field(description="By target, what was deployed: the merge, or a commit after it")


@step("preview.wait")
async def wait_for_preview(args: NoArguments, lane: Lane) -> Previewed:
    """Wait until the preview of the head that was handed in answers."""
    if not (lane.board.hosted and lane.config.watch.previews.are_watched):
        raise failed("preview", "No previews are watched: that takes a hosted forge and watch.previews.", "person")
    # A head that fails its checks may never get one.
    until = await meanwhile(lane)
    since, work = _begin(lane), lane.work
    with lane.read() as tx:
        found = tx.probes.all(work=work.id, kind="preview", commit=work.head or "")
    if work.state == "merged" or (found and _has_passed(lane, found[-1], "preview")):
        return Previewed(url=found[-1].url if found else None)
    if not found and lane.now >= since + NO_PREVIEW:
        raise failed("preview", f"No preview of {str(work.head)[:8]} has appeared in an hour.", "person")
    lane.doing("waiting", "waits for its preview")
    raise Waiting("waits for its preview", until=until if found else min(until or math.inf, since + NO_PREVIEW))


@step("deploy.wait")
async def wait_for_deploy(args: DeployArgs, lane: Lane) -> Deployed:
    """After the merge, wait until it is deployed and the smoke command has passed."""
    rules, work = lane.config.watch.deploy, lane.work
    has_runs = bool(rules.workflow and lane.board.hosted)
    known = rules.targets if has_runs else [target for target, command in rules.smoke.items() if command]
    if work.state == "merged" and (work.merged_as is None or lane.board.target):
        return Deployed(commits={})
    if work.merged_as is None:
        raise failed("deploy", "The work is not merged: merge.wait has to come first.", "person")
    if not (has_runs or known):
        raise failed("deploy", "No deploy is watched: set watch.deploy.workflow or watch.deploy.smoke.", "person")
    if args.target and args.target not in known:
        raise failed("deploy", f'watch.deploy has no target "{args.target}"{suggestion(args.target, known)}', "person")
    since = _begin(lane)
    latest = {target: await _latest(lane, target) for target in ([args.target] if args.target else known or [""])}
    if not (open_ := [name for name, probe in latest.items() if not (probe and _has_passed(lane, probe, "deploy"))]):
        return Deployed(commits={name: probe.commit for name, probe in latest.items() if probe})
    reason = f"waits for the deploy to {', '.join(open_)}" if any(open_) else "waits for the deploy"
    if lane.now >= since + NO_DEPLOY:
        raise failed("deploy", f"It still {reason}, after {NO_DEPLOY // 3600} hours.", "person")
    lane.doing("waiting", reason)
    raise Waiting(reason, until=since + NO_DEPLOY)


def _begin(lane: Lane) -> float:
    with lane.write() as tx:
        runs.remember(tx, lane.run.id, probes.AWAITED, lambda: True)
    return lane.remember("since", lambda tx: tx.now)


async def _latest(lane: Lane, target: str) -> ProbeRecord | None:
    """That has ended, if one has: on a busy base branch there is always a newer one. One run may deploy many merges."""
    with lane.read() as tx:
        recent = at_least(lane.run.started)
        found = tx.probes.all(since=recent, project=lane.run.project, kind=("deploy", "smoke"), target=(target, ""))
    git, merge = lane.checkout.git, str(lane.work.merged_as)
    holding = [
        p for p in found if not (await git.run("merge-base", "--is-ancestor", merge, p.commit, ok=None)).returncode
    ]
    return next((probe for probe in holding if probe.state == "passed"), holding[-1] if holding else None)


def _has_passed(lane: Lane, probe: ProbeRecord, kind: str) -> bool:
    """Raises its failure. A further try of the step probes anew, or waits for the deploy to be run again."""
    if probe.state != "failed":
        return probe.state == "passed"
    with lane.write() as tx:
        failed_at = runs.remember(tx, lane.run.id, f"probe {probe.id}", lambda: lane.key)
        if failed_at != lane.key and probe.kind != "deploy":
            probes.add(tx, probe.model_copy(update={"state": "checking", "reason": ""}))
    if failed_at != lane.key:
        return False
    told = probe.reason if probe.kind == "deploy" else f"{probe.kind} failed {probe.label}: {probe.reason}"
    raise failed(kind, told, "person")
