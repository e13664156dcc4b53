"""Chromium on the in-process herd: the dashboard on a loopback port, and no Prefect server.

    from support.live_browser import chromium_on_the_herd  # noqa: F401

    async def test_something(screen, herd):
        page = await screen.open("/board", **PHONE)
        await page.get_by_role("button", name="Approve").tap()
        await herd.wait_for(lambda: not herd.inbox)

The herd moves only while the test runs it.
"""

import asyncio
import logging
import socket
from contextlib import asynccontextmanager, nullcontext
from unittest.mock import patch

import httpx
import pytest
import uvicorn
from playwright.async_api import async_playwright, expect

from laneherd.ui.api.app import create_app
from support.browser import AS_OWNER, ENDPOINTS
from support.chromium import launch_options

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 760}, "is_mobile": True, "has_touch": True}


class Screen:
    def __init__(self, herd, browser, origin):
        self.herd, self.browser, self.origin = herd, browser, origin
        self.faults = []
        """Errors of scripts, breaches of the content security policy, and addresses outside the dashboard."""

    async def open(self, path, **device):
        """In a browser of its own, signed in. `device` has Playwright's options, such as `color_scheme`."""
        context = await self.browser.new_context(base_url=self.origin, **DESKTOP | device)
        context.on("weberror", lambda fault: self.faults.append(fault.error))
        context.on("console", lambda said: "Content Security Policy" in said.text and self.faults.append(said.text))
        context.on("request", lambda asked: asked.url.startswith(self.origin) or self.faults.append(asked.url))
        async with httpx.AsyncClient(base_url=self.origin, headers=AS_OWNER, trust_env=False) as http:
            link = (await http.post("/browsers", json={"directory": str(self.herd.project.root)})).json()["url"]
        page = await context.new_page()
        await page.goto(link)
        await page.wait_for_selector("main[data-live]")
        await page.goto(path)
        return page


class _Server(uvicorn.Server):
    def capture_signals(self):
        return nullcontext()


@asynccontextmanager
async def screen_of(herd):
    await herd.up()
    expect.set_options(timeout=30_000)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        endpoints = ENDPOINTS._replace(engine_port=listener.getsockname()[1])
        app = create_app(herd.services, endpoints, lambda: True)
        server = _Server(uvicorn.Config(app, lifespan="off", log_config=None))
        serving = asyncio.create_task(server.serve([listener]))
        try:
            async with async_playwright() as playwright:
                browser = await playwright.chromium.launch(**launch_options())
                yield Screen(herd, browser, endpoints.engine_url)
        finally:
            # An open page waits for news, and is not waited for.
            server.should_exit = server.force_exit = True
            await serving
            with patch.object(logging.getLogger("uvicorn.error"), "disabled", True):
                waiting = [task for task in server.server_state.tasks if task.cancel()]
                await asyncio.gather(*waiting, return_exceptions=True)


@pytest.fixture(name="screen")
async def chromium_on_the_herd(herd):
    async with screen_of(herd) as screen:
        yield screen
    assert screen.faults == []


async def fits(page):
    """Whether the page needs no sideways scrolling."""
    return await page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
