import pytest

from support.browser import HOSTILE, signed_in_browser  # noqa: F401

pytestmark = pytest.mark.anyio

PAGE = "/board/queue?project=garden"


async def test_the_page_adds_orders_pauses_and_runs_entries_and_shows_them_as_text(herd, project, browser):
    project.configure(approval="merge")
    project.script("write('made.txt'); print(prompt)")
    path = f"/board/queue/{herd.record.id}"
    assert (await browser.get("/board/queue")).headers["location"] == PAGE
    assert (await browser.post(f"{path}/add", json={"prompt": "No key"})).status_code == 401
    assert await browser.press(f"{path}/add", prompt=" ") == "the prompt is empty"
    as_a_form = {"slot": "", "profile": "", "model": "", "effort": ""}
    for fields in ({"prompt": "Dig"}, {"prompt": HOSTILE, "model": HOSTILE}, {"prompt": "Sow"}):
        assert await browser.press(f"{path}/add", **as_a_form | fields) is None
    assert await browser.press(f"{path}/add", prompt="Reap", land="true") is None
    for id, verb in [("3", "up"), ("3", "up"), ("3", "up"), ("1", "skip")]:
        assert await browser.press(f"{path}/order", id=id, verb=verb) is None
    await browser.press(path, verb="pause")
    await browser.press(path, verb="run")
    assert await browser.press(path, verb="run") == "the queue is running already"
    assert project.prompts() == [] and "No entry starts until you resume" in (await browser.page(PAGE)).text
    await browser.press(path, verb="resume")
    assert [prompt for prompt in project.prompts() if "Reap" not in prompt] == ["Sow", HOSTILE]
    assert await browser.press(f"{path}/order", id="3", verb="skip") == "entry 3 is done"

    page, entries = await browser.page(PAGE), await herd.get("/queue")
    assert (page.text.count(HOSTILE), page.count("script")) == (3, 1)
    links = [f"/board/requests/{herd.inbox[0].id}", "/board/boards/1/lane?name=land-4", f"/board/runs/{entries[0].run}"]
    assert set(links) <= set(page.links)
    for link in [*links, "/board", "/board/boards/1", "/board/boards/1/recap"]:
        await browser.page(link)
