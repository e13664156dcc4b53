"""The engine's HTTP API. The command line is its client; it is not a public interface."""

import logging
from collections.abc import Callable

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from ..adapters.home import Endpoints
from ..core.errors import Refusal
from ..core.text import plain
from ..tasks.services import Services
from . import (
    agent_reading_routes,
    agent_routes,
    board_routes,
    chat_routes,
    ci_routes,
    decision_routes,
    job_routes,
    merge_routes,
    night_routes,
    request_routes,
    run_routes,
    source_routes,
    spawn_route,
    ticket_routes,
)
from .access import identify


def create_app(services: Services, endpoints: Endpoints, is_ready: Callable[[], bool]) -> FastAPI:
    app = FastAPI(dependencies=[Depends(identify)], openapi_url=None)
    app.state.services, app.state.endpoints = services, endpoints
    for routes in (
        board_routes,
        request_routes,
        decision_routes,
        merge_routes,
        ci_routes,
        job_routes,
        run_routes,
        night_routes,
        spawn_route,
        agent_routes,
        agent_reading_routes,
        source_routes,
        chat_routes,
        ticket_routes,
    ):
        app.include_router(routes.router)
    app.add_api_route("/ready", lambda: {"ready": is_ready()})

    async def explain(_: Request, error: Exception) -> JSONResponse:
        if isinstance(error, RequestValidationError):
            fault = error.errors()[0]
            error = Refusal(f"{fault['loc'][-1]}: {fault['msg'].removeprefix('Value error, ')}", "laneherd --help")
        if not isinstance(error, Refusal):
            logging.getLogger(__name__).error("the API raised", exc_info=error)
            error = Refusal(f"the engine met {type(error).__name__}: {error}", f"look at {services.home.log('engine')}")
        return JSONResponse({"cause": plain(error.cause), "next": plain(error.next)}, 409)

    for kind in (Refusal, RequestValidationError, Exception):
        app.add_exception_handler(kind, explain)
    return app
