"""What the pages' scripts do, in Chromium."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from support.live_browser import chromium_on_the_herd  # noqa: F401
from support.project import plan_text

pytestmark = pytest.mark.anyio

LANE = "/board/boards/1/lane?name=plan"
NOTIFICATIONS = """
window.notified = [];
window.Notification = class extends EventTarget {
  static permission = "granted";
  static requestPermission = async () => "granted";
  constructor(title, options) { super(); notified.push(Object.assign(this, { title, ...options })); }
  close() { this.closed = true; }
};
"""
"""Headless Chromium shows none."""
CONTRASTS = """() => {
  const paint = Object.assign(document.createElement("canvas"), { width: 1, height: 1 }).getContext("2d");
  const light = (colour) => {
    paint.fillStyle = colour; paint.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map((each) => each / 255)
      .map((each) => (each <= 0.04045 ? each / 12.92 : ((each + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const found = {}, probe = document.body.appendChild(document.createElement("div"));
  const measure = (name) => {
    const { color, backgroundColor } = getComputedStyle(probe), ratio = light(color) / light(backgroundColor);
    found[name] = Math.max(ratio, 1 / ratio);
  };
  for (const state of ["blocked", "failed", "done", "working", "merging", "waiting"]) {
    measure((probe.className = `badge ${state}`));
  }
  for (const text of ["text", "dim", "link", "amber", "red", "green", "violet"]) {
    for (const surface of ["page", "card", "sunken"]) {
      Object.assign(probe.style, { color: `var(--${text})`, background: `var(--${surface})` });
      measure(`${text} on ${surface}`);
    }
  }
  return found;
}"""


async def test_tabs_follow_an_agent_keep_a_draft_and_notify_once_of_its_request(screen, herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    project.script("hold('speak'); print('The soil is **hard**', flush=True); hold(); build()")
    await herd.start(until=project.prompts)
    page = await screen.open(LANE, timezone_id="Asia/Kathmandu", locale="en-GB")
    await page.context.add_init_script(NOTIFICATIONS)
    box = page.get_by_role("textbox")
    await box.fill("Water it")
    await page.reload()
    await expect(box).to_have_value("Water it")
    await expect(page.locator("time").first).to_have_attribute("title", re.compile(r"GMT\+5:45"))
    await page.get_by_role("button", name="Notify me").click()

    twin = await page.context.new_page()
    await twin.goto(LANE)
    await expect(twin.get_by_role("button", name="Notify me")).to_have_attribute("aria-pressed", "true")
    await twin.close()
    other = await page.context.new_page()
    await other.goto("/board/figures")

    await box.focus()
    project.release("speak")
    await expect(page.locator(".transcript strong", has_text="hard")).to_be_visible()
    await expect(box).to_be_focused()
    await box.press("Control+Enter")
    await expect(page.locator(".messages")).to_contain_text("waits for the next turn")
    await expect(box).to_have_value("")
    await box.fill("Half a thought")
    project.release()
    await herd.run()
    await expect(page.locator(".messages .badge")).to_have_text("delivered")
    await expect(page.locator("#unsent")).to_contain_text("Half a thought")
    assert await page.evaluate("document.activeElement.matches('.conversation')")

    for tab in (page, other):
        await expect(tab).to_have_title(re.compile(r"^\(1\) "))
    [teller] = [tab for tab in (page, other) for _ in range(await tab.evaluate("notified.length"))]
    assert await teller.evaluate("notified[0].title") == "Approval in garden / plan"
    await teller.evaluate("notified[0].dispatchEvent(new Event('click'))")
    await teller.wait_for_url(f"**/board/requests/{herd.inbox[0].id}")
    await herd.decide(herd.inbox[0])
    for tab in (page, other):
        await expect(tab).not_to_have_title(re.compile(r"^\("))
        assert await tab.evaluate("notified.length") == 0

    for scheme in ("light", "dark"):
        await page.emulate_media(color_scheme=scheme)
        assert {name: ratio for name, ratio in (await page.evaluate(CONTRASTS)).items() if ratio < 4.5} == {}


async def test_two_windows_on_one_address_wait_for_its_change_side_by_side(screen, herd):
    """Through the browser's cache, the second is not even sent while the first is unanswered."""
    await herd.launch("steps:\n- {uses: ask.approval, with: {text: Go}}")
    page = await screen.open(path := f"/board/requests/{herd.inbox[0].id}")
    twin = await page.context.new_page()
    await twin.add_init_script(
        "const real = fetch; window.asked = []; fetch = (url, how) => (asked.push(how.cache), real(url, how))"
    )
    await twin.goto(path)
    await herd.decide(herd.inbox[0])
    await asyncio.gather(*(expect(tab.get_by_text("Approved by owner").first).to_be_visible() for tab in (page, twin)))
    assert set(await twin.evaluate("asked")) == {"no-store"}
