"""Starts the browser's program, and reads what it has left. Only that program needs Playwright."""

import shlex
import sys
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from ...core.errors import Refusal
from ...core.inbox.screenshots import Shot
from ...core.text import one_line
from ..process.children import Launch
from ..process.masking import Mask
from ..process.trial_run import try_program
from .protocol import FIELD, NO_BROWSER, NO_START, RECORD, Facts, Order

PROGRAM = [sys.executable, "-P", "-m", f"{__package__}.program"]
MAX_SECONDS = 600
"""For all pages of one side."""
_INHERITED = (
    *("PATH", "HOME", "XDG_CACHE_HOME", "PLAYWRIGHT_BROWSERS_PATH", "PLAYWRIGHT_NODEJS_PATH", "LD_LIBRARY_PATH"),
    *("https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"),
)
_PLAYWRIGHT = f"{shlex.quote(sys.executable)} -m playwright"


def require_playwright() -> None:
    if not find_spec("playwright"):
        raise Refusal(
            "Playwright is not installed", "run pipx inject laneherd playwright, or install the extra [screenshots]"
        )


def launch_for(order: Order, folder: Path, owners: Mapping[str, str], mask: Mask) -> Launch:
    """The browser's profile lies in `folder` too, and not in the temporary directory, which lanes can write."""
    env = {name: owners[name] for name in _INHERITED if name in owners}
    env |= {"TMPDIR": str(folder), "LANEHERD_SCREENSHOTS": order.model_dump_json()}
    return Launch(PROGRAM, folder, env, mask, MAX_SECONDS)


def refusal_for(code: int) -> Refusal | None:
    """From the program's exit code."""
    if code == NO_BROWSER:
        return Refusal("no Chromium or Chrome is found", f"put one on the PATH, or run: {_PLAYWRIGHT} install chromium")
    if code == NO_START:
        return Refusal("the browser does not start", f"run: {_PLAYWRIGHT} install --with-deps chromium")
    return None


def shots_in(folder: Path, said: str) -> Iterator[Shot]:
    """Those that are finished, with their pictures still in `folder`."""
    for place, record in enumerate(said.split(RECORD)[:-1]):
        fault, led_to, *errors = (one_line(each, 300) for each in record.split(FIELD))
        facts, picture = Facts.model_validate_json((folder / f"{place}.json").read_bytes()), folder / f"{place}.png"
        yield Shot(
            picture=None if fault else str(picture), fault=fault, led_to=led_to, errors=tuple(errors), **dict(facts)
        )


async def try_browser(owners: Mapping[str, str]) -> bool:
    """Whether its own sandbox works. Refused if it does not start at all."""
    require_playwright()
    has_own_sandbox = True
    while True:
        with TemporaryDirectory() as folder:
            launch = launch_for(Order(has_own_sandbox=has_own_sandbox), Path(folder), owners, Mask())
            tried = await try_program(launch.argv, launch.cwd, launch.env, 90)
        if not tried.fault:
            return has_own_sandbox
        if tried.code != NO_START or not has_own_sandbox:
            break
        has_own_sandbox = False
    refusal = refusal_for(tried.code) or Refusal("Playwright does not run", "install it again")
    raise Refusal(": ".join(filter(None, [refusal.cause, one_line(tried.output[-300:], 300)])), refusal.next)
