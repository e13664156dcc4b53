"""Trying a shared Prefect server before anything depends on it."""

from base64 import b64encode

from ...core.errors import Refusal
from ..http.client import blocking, fetch
from ..http.faults import NoReply
from .shared_config import Credentials


def try_server(given: Credentials) -> None:
    url, login = given.prefect_url, given.prefect_auth
    headers = {"authorization": f"Basic {b64encode(login.encode()).decode()}"} if login else {}
    try:
        # This one needs no password, so a refusal of the next is about that alone.
        if (health := blocking(fetch("GET", f"{url}/api/health"))).text.strip() != "true":
            raise Refusal(f"{url} is no Prefect server: it answers {health.status}", "correct shared.prefect_url")
        answer = blocking(fetch("GET", f"{url}/api/admin/version", headers=headers))
    except NoReply as fault:
        cause = f"the Prefect server at {url} does not answer: {fault}"
        raise Refusal(cause, "start it, or correct shared.prefect_url") from None
    if not answer.is_success:
        cause = f"the Prefect server at {url} {'refuses the password' if login else 'wants a password'}"
        raise Refusal(cause, "export its user:password as the secret that shared.prefect_auth names")
