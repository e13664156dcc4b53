"""A workflow's runs, with the environments that their jobs deployed to."""

from collections.abc import Collection, Sequence
from urllib.parse import quote

from ....core.forge.pulls import DeployRun, Result
from ...http.api import Json
from . import queries
from .client import GitHubClient
from .translation import result_of

RECENT = 30
_WORST_FIRST: tuple[Result, ...] = ("pending", "red", "skipped", "green")


class Deploys:
    def __init__(self, client: GitHubClient) -> None:
        self._client = client
        self._final: dict[tuple[str, str], dict[str, list[Json]]] = {}
        """By branch and workflow, the jobs of the attempts that are over.

        The caller's `ended` cannot stand in for it: a run goes on to other targets after one has ended.
        """

    async def recent(self, base: str, workflow: str, targets: Sequence[str], ended: Collection[str]) -> list[DeployRun]:
        file = quote(workflow.rpartition("/")[2], safe="")
        path = f"actions/workflows/{file}/runs"
        answer = await self._client.api.read(path, branch=base, per_page=RECENT, exclude_pull_requests=True)
        # A fork's branch can have the name of the base.
        runs = [run for run in answer["workflow_runs"] if not run["event"].startswith("pull_request")]
        runs = [run for run in runs if not targets or any(_id(run, target) not in ended for target in targets)]
        runs.sort(key=lambda run: (run.get("run_started_at") or run["created_at"], run["id"]))
        final = self._final.get((base, workflow), {})
        jobs = final | await self._jobs([run for run in runs if targets and _id(run) not in final])
        self._final[base, workflow] = {
            _id(run): jobs[_id(run)]
            for run in runs
            if _id(run) in jobs and all(result_of(each) != "pending" for each in [run, *jobs[_id(run)]])
        }
        return [each for run in runs for each in _tries(run, jobs.get(_id(run), []), targets) if each.id not in ended]

    async def _jobs(self, runs: Sequence[Json]) -> dict[str, list[Json]]:
        if not runs:
            return {}
        suites = (await self._client.query(queries.SUITES, ids=[run["check_suite_node_id"] for run in runs]))["nodes"]
        return {
            _id(run): [job for job in await self._client.all_of(suite, queries.JOBS) if job["deployment"]]
            for run, suite in zip(runs, suites, strict=True)
        }


def _tries(run: Json, jobs: Sequence[Json], targets: Sequence[str]) -> list[DeployRun]:
    whole = DeployRun(id=_id(run), commit=run["head_sha"], result=_result(run), event=run["event"], url=run["html_url"])
    if whole.result == "pending":
        # Until a rerun has made its own jobs, those of the attempt before are the latest.
        jobs = [job for job in jobs if not job["completedAt"] or job["completedAt"] >= run.get("run_started_at", "")]
    found: list[DeployRun] = []
    for target in targets:
        if own := [job for job in jobs if (job["deployment"]["environment"] or "").lower() == target.lower()]:
            statuses: list[Json] = [job["deployment"]["latestStatus"] or {} for job in own]
            changes = {
                "id": _id(run, target),
                "target": target,
                "result": min(map(_result, own), key=_WORST_FIRST.index),
                "address": next((each["environmentUrl"] for each in statuses if each.get("environmentUrl")), ""),
            }
            found.append(whole.model_copy(update=changes))
    failed_between_targets = (
        whole.result == "red" and len(found) < len(targets) and all(each.result != "red" for each in found)
    )
    return [*found, whole] if failed_between_targets or not found else found


def _id(run: Json, target: str = "") -> str:
    attempt = f"{run['id']}.{run.get('run_attempt', 1)}"
    return f"{attempt}:{target}" if target else attempt


def _result(run: Json) -> Result:
    result = result_of(run)
    return "skipped" if result == "red" and run["conclusion"].upper() == "CANCELLED" else result
