"""Turning merges, deploy runs and previews into events, and into probes for the checks flow."""

from ...adapters.http.api import Declined
from ...core.config.forge_sections import Deploy
from ...core.forge.news import called
from ...core.forge.pulls import DeployRun, Pull
from ...core.text import one_line
from ...journal import holds, probes
from ...journal.db.transaction import Transaction
from ...journal.events import Subject, emit
from ...journal.records.boards import WorkRecord
from ...journal.records.forge import ProbeRecord
from ...journal.requests import clear_notices, raise_notice

REMEMBERED_RUNS = 1000


def expect_preview(tx: Transaction, project: str, work: WorkRecord, pull: Pull, url: str) -> None:
    for earlier in tx.probes.all(work=work.id, kind="preview", state="checking"):
        tx.probes.update(earlier.id, state="dropped")
    label = f"{called(pull, work.label)} {url} · {pull.head[:7]}"
    probe = ProbeRecord(project=project, kind="preview", work=work.id, label=label, commit=pull.head, url=url)
    probes.add(tx, probe)


def record_deploys(tx: Transaction, project: str, runs: list[DeployRun] | Declined | None, rules: Deploy) -> bool:
    """Returns whether one is under way. Those that had ended at the first look are a baseline."""
    stem = f"{project}/workflow"
    if isinstance(runs, Declined):
        text = f"deploy runs of {rules.workflow} cannot be read: {runs.cause}"
        raise_notice(tx, Subject(project), f"{stem}/{rules.workflow}", "deploy.unreadable", text)
        return False
    clear_notices(tx, stem)
    if runs is None:
        tx.watches.update(project, deploys=None)
        return False
    told = tx.watches.get(project).deploys
    ended = [run for run in runs if run.result != "pending" and run.id not in (told or ())]
    for run in ended if told is not None else ():
        _tell(tx, project, run, rules)
    tx.watches.update(project, deploys=[*(told or ()), *(run.id for run in ended)][-REMEMBERED_RUNS:])
    return any(run.result == "pending" for run in runs)


def _tell(tx: Transaction, project: str, run: DeployRun, rules: Deploy) -> None:
    merged = next(
        (r for r in reversed(tx.pulls.all(project=project, state="merged")) if r.shown.merged_as == run.commit), None
    )
    work = tx.works.find(id=merged.work or 0) if merged else None
    cause = ", ".join([one_line(run.event, 40), *([f"#{merged.number}"] if merged else [])])
    about = Subject(project, lane=work.definition.lane or None) if work else Subject(project)
    verdict = {"green": "passed", "red": "failed"}.get(run.result, "cancelled")
    # Where the config names no environments, the whole run is what deploys every target.
    targets = [run.target] if rules.environments else list(rules.smoke) or [""]
    origin = f"({cause}) · {run.commit[:7]}"
    text = " ".join(filter(None, ["deploy", verdict, one_line(", ".join(targets)), origin]))
    if run.url:
        text += f"\n{one_line(run.url, 300)}"
    data = {"target": run.target or None, "commit": run.commit, "url": run.url}
    if run.result == "red":
        hold = holds.place(tx, project, text.partition("\n")[0], "laneherd", stem := f"{project}/deploy/{run.target}")
        raise_notice(tx, about, f"{stem}/{run.id}", "deploy.failed", f"{text}\nMerges are on hold {hold.id}.", data)
    else:
        emit(tx, about, f"deploy.{verdict}", text, data=data)
    if run.result == "skipped" or (run.result == "green" and rules.environments and not run.target):
        return
    if run.result == "green":
        for stem in {f"{project}/deploy/{run.target}", f"{project}/deploy/"}:
            clear_notices(tx, stem)
            holds.lift(tx, project, stem)
    for target in targets:
        probe = ProbeRecord(
            project=project, kind="smoke", label=f"{target} {origin}", commit=run.commit, target=target, url=run.address
        )
        if run.result == "red" or not rules.smoke.get(target):
            ending = {"state": verdict, "reason": text}
            probe = probe.model_copy(update={"kind": "deploy", **ending})
        probes.add(tx, probe)
