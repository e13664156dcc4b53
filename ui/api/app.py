"""The engine's HTTP API. The command line is its client; it is not a public interface."""

import logging
from collections.abc import Callable
from http import HTTPStatus

from fastapi import Depends, FastAPI, Request
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from ...adapters.system.home import PAGES, Endpoints
from ...core.errors import Refusal
from ...core.text import plain
from ...engine.services import Services
from ...journal.db.errors import JournalUnavailable
from ..web import actions, pages, queue_page, recap_page, request_page, sign_in
from ..web import sorting as sorting_pages
from ..web.advice import for_a_browser
from ..web.live_pages import trouble, wrong_address
from . import agents, boards, jobs, merges, projects, queue, recap, reports, requests, runs, sorting
from .access import identify


def create_app(services: Services, endpoints: Endpoints, is_ready: Callable[[], bool]) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.services, app.state.endpoints = services, endpoints
    for routes in (boards, recap, requests, reports, merges, runs, queue, agents, jobs, projects, sorting):
        app.include_router(routes.router, dependencies=[Depends(identify)])
    app.add_api_route("/ready", lambda: {"ready": is_ready()}, dependencies=[Depends(identify)])
    for routes in (pages, queue_page, recap_page, request_page, actions, sorting_pages):
        app.include_router(routes.router, dependencies=[Depends(sign_in.admit)])
    app.include_router(sign_in.router)

    async def explain(request: Request, error: Exception) -> Response:
        is_dashboard = request.url.path.split("/")[1] in ("", PAGES[1:])
        wants_a_page = request.method == "GET" and (is_dashboard or "text/html" in request.headers.get("accept", ""))
        if wants_a_page and isinstance(error, RequestValidationError):
            error = HTTPException(HTTPStatus.NOT_FOUND)
        if isinstance(error, HTTPException):
            return wrong_address(error) if wants_a_page else await http_exception_handler(request, error)
        if isinstance(error, RequestValidationError):
            fault = error.errors()[0]
            error = Refusal(f"{fault['loc'][-1]}: {fault['msg'].removeprefix('Value error, ')}", "laneherd --help")
        status = 401 if isinstance(error, sign_in.NotSignedIn) else 409
        if isinstance(error, JournalUnavailable):
            status, error = HTTPStatus.INSUFFICIENT_STORAGE, services.journal.refusal_for(error)
        if not isinstance(error, Refusal):
            logging.getLogger(__name__).error("the API raised", exc_info=error)
            error = Refusal(f"the engine met {type(error).__name__}: {error}", f"look at {services.home.log('engine')}")
        if is_dashboard:
            error = Refusal(error.cause, for_a_browser(error.next))
        if wants_a_page:
            return trouble(error, status)
        return JSONResponse({"cause": plain(error.cause), "next": plain(error.next)}, status)

    for kind in (Refusal, HTTPException, RequestValidationError, JournalUnavailable, Exception):
        app.add_exception_handler(kind, explain)
    return app
