"""Trying a shared Prefect server before anything depends on it."""

import httpx

from ...core.errors import Refusal
from ...core.text import one_line
from .shared_config import Credentials

_TIMEOUT = 20


def try_server(given: Credentials) -> None:
    url, (user, _, password) = given.prefect_url, given.prefect_auth.partition(":")
    try:
        with httpx.Client(base_url=f"{url}/api", timeout=_TIMEOUT) as http:
            # This one needs no password, so a refusal of the next is about that alone.
            if (health := http.get("/health")).text.strip() != "true":
                raise Refusal(
                    f"{url} is no Prefect server: it answers {health.status_code}", "correct shared.prefect_url"
                )
            answer = http.get("/admin/version", auth=(user, password) if user else None)
    except httpx.HTTPError as error:
        cause = f"the Prefect server at {url} does not answer: {one_line(str(error))}"
        raise Refusal(cause, "start it, or correct shared.prefect_url") from None
    if not answer.is_success:
        cause = f"the Prefect server at {url} {'refuses the password' if user else 'wants a password'}"
        raise Refusal(cause, "export its user:password as the secret that shared.prefect_auth names")
