"""A real browser."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright


def launch_options():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])))
    return {"executable_path": program, "args": ["--disable-quic"]}


@contextmanager
def chromium(**device):
    """A page, and every address that it has asked for."""
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(**launch_options()).new_page(**device)
        addresses = []
        page.on("request", lambda request: addresses.append(request.url.removeprefix("blob:")))
        yield page, addresses
