"""The API as a command meets it, without a socket or a credential. tests/ui/api/test_access.py has the credentials."""

from functools import cache
from types import SimpleNamespace

import httpx
from fastapi import Request
from pydantic_core import to_jsonable_python

from laneherd.adapters.system.home import Endpoints
from laneherd.core.errors import Refusal
from laneherd.ui.api.access import identify
from laneherd.ui.api.app import create_app

ENDPOINTS = Endpoints(0, 0, "", "")


class Answer(dict):
    def __getattr__(self, name):
        if name not in self:
            raise AttributeError(name)
        return self[name]


@cache
def _app():
    async def identified(request: Request):
        """One app serves every test, since making one is slow."""
        request.scope["app"] = SimpleNamespace(
            state=SimpleNamespace(services=request.state.services, endpoints=ENDPOINTS)
        )

    app = create_app(None, ENDPOINTS, lambda: True)
    app.dependency_overrides = {identify: identified}
    # So that the test gets the very exception.
    del app.exception_handlers[Refusal], app.exception_handlers[Exception]
    return app


async def call_api(services, caller, method, path, fields):
    async def app(scope, receive, send):
        await _app()(scope | {"state": {"services": services, "caller": caller}}, receive, send)

    fields = to_jsonable_python(fields)
    sent = {"params": {k: v for k, v in fields.items() if v is not None}} if method == "GET" else {"json": fields}
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://engine") as client:
        answer = await client.request(method, path, **sent)
    assert answer.is_success, answer.text
    return answer.json(object_hook=Answer)
