"""Running a failed job of GitHub Actions again."""

from ...http.api import Declined, Json
from ..writes import rerun_once
from . import queries
from .client import GitHubClient


async def rerun(client: GitHubClient, check_run: str) -> bool:
    """With the other failed jobs of its workflow run, since GitHub takes one request for a run at a time."""
    job: Json = {}

    async def is_superseded() -> bool:
        job.update((await client.query(queries.ATTEMPTS, id=check_run))["node"] or {})
        if not job:
            raise Declined(404, "the check run is gone")
        latest = await client.all_of(job["checkSuite"], queries.LATEST_JOBS)
        ids = [each["id"] for each in latest if each["name"] == job["name"]]
        return bool(ids) and check_run not in ids

    async def ask() -> bool:
        if (run := job["checkSuite"]["workflowRun"]) is None:
            return False
        await client.api.send("POST", f"actions/runs/{run['databaseId']}/rerun-failed-jobs")
        return True

    return await rerun_once(client.api, ask, is_superseded, busy="already running")
