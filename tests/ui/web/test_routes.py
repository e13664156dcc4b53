"""What holds for every address of the dashboard, also for one that is added later."""

import re
from pathlib import Path

import pytest

from laneherd.ui.web import advice
from support.browser import Browser, signed_in_browser  # noqa: F401

pytestmark = pytest.mark.anyio


async def test_every_address_needs_a_signed_in_browser_of_its_own_origin_and_acting_needs_the_key(browser, herd):
    paths = browser.app.openapi()["paths"]
    routes = [(method, re.sub("{.*?}", "1", path)) for path in paths for method in paths[path]]
    routes = [(method, path) for method, path in routes if re.match("/board(/|$)", path) and "sign-in" not in path]
    assert {("get", "/board/diff"), ("post", "/board/messages")} < set(routes)
    foreign = browser.acting | {"origin": "http://example.com"}
    async with Browser(herd) as stranger:
        for method, path in routes:
            assert (await stranger.request(method, path)).status_code == 401, path
            assert (await browser.request(method, path, headers=foreign)).status_code == 403, path
            assert method == "get" or (await browser.request(method, path)).status_code == 401, path


@pytest.mark.parametrize("pattern", advice._ON_A_PAGE)
def test_each_way_out_that_a_page_rewords_is_one_that_the_engine_gives(pattern):
    root = Path(advice.__file__).parents[2]
    source = "".join(file.read_text() for layer in ("engine", "journal") for file in (root / layer).rglob("*.py"))
    commands = re.findall(r'laneherd ([^"\n]+)"', re.sub(r"{[^{}\n]*}", "1", source))
    assert any(re.fullmatch(pattern, command) for command in commands)
