import re

import pytest

from laneherd.adapters.system.home import PAGES
from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from support.api import call_api
from support.browser import AS_OWNER, ENDPOINTS, Browser, signed_in_browser  # noqa: F401
from support.project import plan_text

pytestmark = pytest.mark.anyio

PUBLIC = "https://herd.example.com"


def routes_of(app):
    found = [(m.upper(), re.sub("{.*?}", "1", path)) for path, ways in app.openapi()["paths"].items() for m in ways]
    assert {("GET", "/ready"), ("POST", "/board/sign-in"), ("GET", "/board/figures")} < set(found)
    return found


async def statuses(browser, routes, **headers):
    return {route: (await browser.request(*route, json={}, headers=headers)).status_code for route in routes}


@pytest.mark.parametrize("headers", [{}, {"authorization": "Bearer wrong", "laneherd-key": "wrong"}])
async def test_every_route_refuses_a_caller_without_a_credential(headers, herd):
    stranger = Browser(herd)
    routes = routes_of(stranger.app)
    assert await statuses(stranger, routes, **headers) == dict.fromkeys(routes, 401)


@pytest.mark.parametrize("foreign", [{"host": "evil.example"}, {"origin": "http://127.0.0.1:3000"}, {"origin": "null"}])
async def test_every_route_refuses_a_foreign_host_or_origin_whatever_the_credential(foreign, browser):
    routes, credentials = routes_of(browser.app), AS_OWNER | {"laneherd-key": browser.key}
    assert await statuses(browser, routes, **credentials | foreign) == dict.fromkeys(routes, 403)


async def test_a_cookie_alone_changes_nothing_and_opens_nothing_of_the_api(browser):
    routes = [(way, path) for way, path in routes_of(browser.app) if way != "GET" or not path.startswith(PAGES + "/")]
    routes = [route for route in routes if route not in (("GET", "/"), ("GET", PAGES))]
    assert await statuses(browser, routes) == dict.fromkeys(routes, 401)


async def test_a_lane_is_refused_by_every_route_but_those_for_its_own_work(browser, herd):
    await herd.launch("steps:\n- {uses: ask.approval, with: {text: Dig}}")
    lane = Caller("lane", herd.run_id)
    own = r"/(agents?|agents/stop|agent/logs|jobs/\w+|wake-ups.*|questions.*|progress)"
    reads = {"/ready", "/release", "/boards", "/requests", "/decisions", "/context", "/ci/why"}
    body = {"verb": "approve", "reason": "Why not", "topic": "goal", "text": "", "relay": None}
    for method, path in routes_of(browser.app):
        if (
            path == "/"
            or path.split("/")[1] == PAGES[1:]
            or re.fullmatch(own, path)
            or (method == "GET" and path in reads)
        ):
            continue
        fields = {"run": herd.run_id, "verb": "pause"} if path == "/run" else body
        with pytest.raises(Refusal, match=r"a lane may not|no lane signs"):
            await call_api(herd.services, lane, method, path, fields)


async def test_a_lane_s_environment_never_becomes_the_project_s(herd, project):
    await herd.launch("steps:\n- {uses: ask.approval, with: {text: Dig}}")
    await herd.post("/jobs/start", Caller("lane", herd.run_id), command=["true"], env=project.env | {"OWN": "1"})
    assert "OWN" not in herd.services.checkout(herd.record.id).env


async def test_a_link_signs_in_once_and_only_for_ten_minutes(herd):
    await herd.up()
    first, second = Browser(herd), Browser(herd)
    link, late = await first.link(), await first.link()
    assert "HttpOnly" in (await first.sign_in(link)).headers["set-cookie"]
    assert (await second.sign_in(link)).status_code == 401
    herd.ahead += 601
    assert (await second.sign_in(late)).status_code == 401
    assert [(await each.get(PAGES)).status_code for each in (first, second)] == [200, 401]
    herd.ahead += 30 * 86400
    assert (await first.get(PAGES)).status_code == 401


async def test_signing_out_ends_every_browser_and_every_unused_link(browser):
    link = await browser.link()
    assert (await browser.post("/browsers/sign-out", headers=AS_OWNER)).json() == 1
    assert ((await browser.get(PAGES)).status_code, (await browser.sign_in(link)).status_code) == (401, 401)


async def test_a_coordinator_gets_no_link(browser, project):
    headers = AS_OWNER | {"laneherd-coordinator": "claude"}
    answer = await browser.post("/browsers", json={"directory": str(project.root)}, headers=headers)
    assert "no coordinator signs one in" in answer.json()["cause"]


async def test_a_public_url_lets_a_phone_decide_and_does_not_open_the_api(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    await herd.start()
    phone = Browser(herd, PUBLIC)
    phone.headers["origin"] = PUBLIC
    link = await Browser(herd).link()
    assert (link.startswith(ENDPOINTS.engine_url), (await phone.sign_in(link)).status_code) == (True, 403)

    project.configure(approval="merge", dashboard={"url": PUBLIC + "/"})
    link, [request] = await Browser(herd).link(public=True), herd.inbox
    assert link.startswith(f"{PUBLIC}/board#")
    assert "Secure" in (await phone.sign_in(link)).headers["set-cookie"]
    assert (await phone.get("/ready", headers=AS_OWNER)).status_code == 403
    await phone.press(f"/board/requests/{request.id}", verb="approve", head=request.head)
    assert len(project.merges()) == 1
