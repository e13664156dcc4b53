"""Takes screenshots with Playwright, as a child. It reads an `Order`, and writes only into its working directory."""

import asyncio
import os
import re
import shutil
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from playwright.async_api import Browser, BrowserType, ConsoleMessage, Error, Page, Request, Response, async_playwright
from playwright.async_api import TimeoutError as NotInTime

from ...core.inbox.attachments import MAX_BYTES
from ...core.inbox.screenshots import MAX_ERRORS, MAX_HEIGHT
from ..sandbox import gateway
from .protocol import FIELD, NO_BROWSER, NO_START, RECORD, Facts, Order

_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_NOWHERE = "nowhere.invalid"
"""The proxy for the browser's own calls, such as for updates."""
_SWITCHES = (
    # It tells Google of each form, and does so by the page's own proxy.
    f"--autofill-server-url=https://{_NOWHERE}/",
    # Each of these would go around the proxy.
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
_HEIGHT = 800
_MAX_TEXT = 1000
_TRIES = 4
_PAUSE = 0.25
_PATIENCE = 10


class _PageProxy(gateway.Proxy):
    def __init__(self, order: Order) -> None:
        upstream = os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY", "")
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
        direct = direct if direct.strip() == "*" else f"{direct},localhost,127.0.0.1,::1"
        super().__init__([f"localhost:{order.port}", f"127.0.0.1:{order.port}", *order.hosts], upstream, direct)
        self._closed = [_NOWHERE, *order.closed]

    def allows(self, host: str, port: int) -> bool:
        return super().allows(host, port) and not gateway.is_listed(self._closed, host, port)


@dataclass
class _Visit:
    origin: str
    facts: Facts = field(default_factory=Facts)
    fault: str = ""
    led_to: str = ""
    errors: list[str] = field(default_factory=list[str])

    def listen_to(self, page: Page) -> None:
        def on_console(message: ConsoleMessage) -> None:
            # The browser asks for an icon by itself, and not every time.
            if message.type == "error" and not (url := message.location["url"]).endswith("/favicon.ico"):
                names_no_file = message.text.startswith("Failed to load resource")
                self._note(f"{message.text}: {url}" if names_no_file else message.text)

        def on_request(request: Request) -> None:
            # A dev server reloads the page once it has built what that needs.
            if request.is_navigation_request() and request.frame == page.main_frame:
                self.errors.clear()

        def on_response(response: Response) -> None:
            if response.request.is_navigation_request() and response.frame == page.main_frame:
                self.facts.status = response.status

        page.on("console", on_console)
        page.on("pageerror", lambda error: self._note(f"Uncaught {error.name or 'exception'}: {error.message}"))
        page.on("request", on_request)
        page.on("response", on_response)

    def own_words(self, text: str) -> str:
        """Without the origin, whose port is arbitrary."""
        return re.sub(f"[{FIELD}{RECORD}]", " ", text[:_MAX_TEXT].replace(self.origin, ""))

    def _note(self, error: str) -> None:
        if len(self.errors) < MAX_ERRORS and (error := self.own_words(error)) not in self.errors:
            self.errors.append(error)


async def _photograph(page: Page, path: str, width: int, visit: _Visit, patience: float) -> bytes:
    asked_for = await page.evaluate("url => new URL(url).href", visit.origin + path)
    blank, last = await page.screenshot(), b""
    await page.goto(asked_for)
    for _ in range(_TRIES):
        try:
            await page.wait_for_load_state("networkidle", timeout=1 if visit.facts.is_busy else patience * 1000)
            visit.facts.is_busy = False
        except NotInTime:
            visit.facts.is_busy = True
        picture = await page.screenshot(
            full_page=True, animations="disabled", clip={"x": 0, "y": 0, "width": 2 * width, "height": MAX_HEIGHT}
        )
        if picture == last:
            break
        last = picture
        await asyncio.sleep(_PAUSE)
    else:
        visit.facts.is_busy = True
    visit.facts.is_blank = last == blank
    visit.facts.is_cut = int.from_bytes(last[20:24]) >= MAX_HEIGHT
    if page.url.rstrip("/") != asked_for.rstrip("/"):
        visit.led_to = visit.own_words(page.url)
    return last


async def _take(browser: Browser, order: Order, proxy: str, place: int) -> None:
    (path, width), visit = order.views[place], _Visit(f"http://localhost:{order.port}")
    context = await browser.new_context(
        proxy={"server": proxy},
        viewport={"width": width, "height": _HEIGHT},
        reduced_motion="reduce",
        accept_downloads=False,
        service_workers="block",
    )
    context.set_default_timeout(0)
    visit.listen_to(page := await context.new_page())
    try:
        picture = await asyncio.wait_for(
            _photograph(page, path, width, visit, min(_PATIENCE, order.timeout / 4)), order.timeout
        )
        if len(picture) > MAX_BYTES:
            visit.fault = f"its screenshot is larger than {MAX_BYTES // 1_000_000} MB"
        else:
            Path(f"{place}.png").write_bytes(picture)
    except TimeoutError:
        visit.fault = f"it had not loaded after {order.timeout:g} s"
    except Error as error:
        visit.fault = visit.own_words(re.sub(r"^Page\.\w+: ", "", error.message.partition("\n")[0]))
    Path(f"{place}.json").write_text(visit.facts.model_dump_json())
    _say([visit.fault, visit.led_to, *visit.errors])
    with suppress(TimeoutError, Error):
        await asyncio.wait_for(context.close(), _PATIENCE)


def _say(fields: Sequence[str]) -> None:
    sys.stdout.buffer.write((FIELD.join(fields) + RECORD).encode(errors="replace"))
    sys.stdout.buffer.flush()


def _program_of(chromium: BrowserType) -> str | None:
    return next(filter(None, map(shutil.which, [chromium.executable_path, *_PROGRAMS])), None)


async def _run(order: Order) -> int:
    async with async_playwright() as playwright:
        if not (program := _program_of(playwright.chromium)):
            return NO_BROWSER
        # Chromium makes a socket in TMPDIR, and the whole path may be too long for one.
        env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(Path.cwd()), "TMPDIR": "."}
        try:
            browser = await playwright.chromium.launch(
                executable_path=program,
                args=_SWITCHES,
                env={**env},
                proxy={"server": f"http://{_NOWHERE}"},
                chromium_sandbox=order.has_own_sandbox,
                timeout=60_000,
            )
        except Error as error:
            said = re.findall(r"\[err\] *(\S.*)", error.message) or error.message.splitlines()[:1]
            print(*dict.fromkeys(said), sep="\n", file=sys.stderr)
            return NO_START
        gateway.serve(listener := socket.create_server(("127.0.0.1", 0)), _PageProxy(order).answer)
        for place in range(len(order.views)):
            await _take(browser, order, f"http://127.0.0.1:{listener.getsockname()[1]}", place)
        await browser.close()
    return 0


if __name__ == "__main__":
    sys.exit(asyncio.run(_run(Order.model_validate_json(os.environ["LANEHERD_SCREENSHOTS"]))))
