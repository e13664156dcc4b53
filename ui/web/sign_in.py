"""Which browser may see the dashboard, and which may act there.

A cookie lets it see. Browsers send cookies to every port of a host, and so to the lanes' dev servers too. Acting
therefore takes a key as well, which only the dashboard's own origin can read from the browser's storage.
"""

import hmac

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import JSONResponse

from ...adapters.system.home import PAGES, Endpoints
from ...core.errors import Refusal
from ...engine.inbox import dashboard_sessions
from ...engine.services import Services, token_hash
from ..api.access import Addresses, Engine

KEY = "laneherd-key"

router = APIRouter()


class NotSignedIn(Refusal):
    def __init__(self, cause: str = "this browser is not signed in") -> None:
        super().__init__(cause, "run laneherd board, and open its link here; for a phone, laneherd board --public")


@router.post(f"{PAGES}/sign-in")
async def sign_in(request: Request, services: Engine, endpoints: Addresses) -> JSONResponse:
    _refuse_foreign(request, services, endpoints)
    if (secret := dashboard_sessions.sign_in(services, request.headers.get(KEY, ""))) is None:
        raise NotSignedIn("this link has been used, or is older than ten minutes")
    response = JSONResponse({"key": _key(services, secret)})
    is_secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        _cookie(services), secret, dashboard_sessions.BROWSER_LASTS, path=PAGES, secure=is_secure, httponly=True
    )
    return response


async def admit(request: Request, services: Engine, endpoints: Addresses) -> None:
    _refuse_foreign(request, services, endpoints)
    secret = request.cookies.get(_cookie(services), "")
    with services.journal.read() as tx:
        if not dashboard_sessions.is_valid(tx, "browser", secret):
            raise NotSignedIn
    if request.method != "GET" and not hmac.compare_digest(
        request.headers.get(KEY, "").encode(), _key(services, secret).encode()
    ):
        raise NotSignedIn("this browser may look, and has lost its key for acting")


def _refuse_foreign(request: Request, services: Services, endpoints: Endpoints) -> None:
    """A tunnel may pass on the public host, or put the engine's own in its place."""
    host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")

    def fits(origins: list[str]) -> bool:
        return host in [each.partition("://")[2] for each in origins] and origin in [None, *origins]

    if not fits([endpoints.engine_url]):
        with services.journal.read() as tx:
            projects = tx.projects.all()
        if not fits([endpoints.engine_url, *filter(None, (services.public_url(each.id) for each in projects))]):
            raise HTTPException(403, "the request comes from a foreign origin; for a tunnel, set dashboard.url")


def _cookie(services: Services) -> str:
    """Each engine of this machine has its own."""
    return f"laneherd-{token_hash(str(services.home.path))[:8]}"


def _key(services: Services, secret: str) -> str:
    return services.token_for(f"browser/{secret}")
