"""The dashboard as a browser without a screen meets it, and what a page holds."""

from html.parser import HTMLParser

import httpx
import pytest

from laneherd.adapters.system.home import Endpoints
from laneherd.ui.api.app import create_app

ENDPOINTS = Endpoints(4200, 4300, "a:b", "owner-token")
AS_OWNER = {"authorization": "Bearer owner-token"}
HOSTILE = "<script>alert(1)</script> [red]x[/red] [link=javascript:alert(2)]y[/link] [z](javascript:alert(3))"
IN_MARKDOWN = HOSTILE.replace("<", "\\<")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.words, self._is_code = [], [], False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._is_code = tag in ("script", "style")

    def handle_data(self, data):
        self.words += [] if self._is_code else data.split()

    @property
    def text(self):
        return " ".join(self.words)

    @property
    def links(self):
        return [attrs[name] for _, attrs in self.tags for name in ("href", "src", "action") if name in attrs]

    def count(self, tag):
        return sum(each == tag for each, _ in self.tags)


class Browser(httpx.AsyncClient):
    def __init__(self, herd, origin=ENDPOINTS.engine_url):
        self.herd, self.app = herd, create_app(herd.services, ENDPOINTS, lambda: True)
        super().__init__(transport=httpx.ASGITransport(self.app), base_url=origin)

    async def link(self, **how):
        place = {"directory": str(self.herd.project.root), **how}
        return (await self.post(f"{ENDPOINTS.engine_url}/browsers", json=place, headers=AS_OWNER)).json()["url"]

    async def sign_in(self, link):
        answer = await self.post("/board/sign-in", headers={"laneherd-key": link.partition("#sign-in=")[2]})
        self.key = answer.json().get("key")
        return answer

    @property
    def acting(self):
        return {"laneherd-key": self.key}

    async def page(self, path):
        return Page((await self.get(path)).raise_for_status().text)

    async def press(self, path, until=None, **fields):
        """Returns the refusal, if there is one."""
        answer = await self.post(path, json=fields, headers=self.acting)
        await self.herd.run(until)
        return answer.json()["cause"] if answer.is_error else None


@pytest.fixture(name="browser")
async def signed_in_browser(herd):
    await herd.up()
    async with Browser(herd) as browser:
        await browser.sign_in(await browser.link())
        yield browser
