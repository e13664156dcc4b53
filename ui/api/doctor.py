"""The API's routes for `doctor`."""

from fastapi import APIRouter

from ...adapters.project.checkout import Checkout
from ...adapters.system.release import release
from ...core.inbox.callers import refuse_lanes
from ...core.setup.findings import Finding
from ...engine.arrival import Arrival
from ..doctor.credentials import credentials
from .access import Calling, Engine

router = APIRouter()

_RELEASE = release()
"""As it was when the engine loaded its code."""


@router.get("/release")
def running_release() -> dict[str, str]:
    return {"release": _RELEASE}


@router.post("/doctor/credentials")
async def examine(arrival: Arrival, caller: Calling, services: Engine) -> list[Finding]:
    refuse_lanes(caller, "read a stored secret")
    return await credentials(Checkout(arrival.directory, arrival.env), services.stored_secret)
