import json
import time
from email.utils import formatdate
from urllib.parse import quote

import pytest

from support.loopback import HANG_UP, Answer, Loopback
from support.trackers import TOKEN

pytestmark = pytest.mark.anyio
SECRET = "${{ secrets.TOKEN }}"


def items(start, size=2, total=5):
    return [{"id": number} for number in range(int(start), min(int(start) + size, total))]


def marked(start):
    return {"list": items(start), "next": int(start) + 2 if int(start) < 3 else None, "total": 5}


def linked(asked):
    start = int(asked.query.get("at", 0))
    return Answer(marked(start), headers={"Link": f'</x?at={start + 2}>; rel="next"'} if start < 3 else {})


PAGINGS = {
    "token": (
        {"paging": {"by": "token", "param": "at", "next": "next"}},
        lambda a: Answer(marked(a.query.get("at", 0))),
    ),
    "cursor in a body": (
        {"json": {"q": "all"}, "paging": {"by": "cursor", "param": "at", "next": "next"}},
        lambda a: Answer(marked(a.json.get("at", 0)) if (a.method, a.json["q"]) == ("POST", "all") else None),
    ),
    "offset": ({"paging": {"by": "offset", "param": "at"}}, lambda a: Answer(marked(a.query.get("at", 0)))),
    "offset and total": (
        {"paging": {"by": "offset", "param": "at", "total": "total"}},
        lambda a: Answer(marked(a.query.get("at", 0))),
    ),
    "page": ({"paging": {"by": "page", "param": "p"}}, lambda a: Answer(marked(2 * int(a.query.get("p", 1)) - 2))),
    "link header": ({"paging": {"by": "link"}}, linked),
    "link in the body": (
        {"paging": {"by": "link", "next": "next && join('', ['?at=', to_string(next)])"}},
        lambda a: Answer(marked(a.query.get("at", 0))),
    ),
}


@pytest.mark.parametrize(("keys", "answer"), PAGINGS.values(), ids=PAGINGS)
async def test_every_way_of_paging_reads_all(keys, answer, read):
    with Loopback(answer) as service:
        trial = await read(http={"url": service.url, **keys}, items="list")
    assert (trial.error, [entry["id"] for entry in trial.entries]) == (None, list("01234"))


@pytest.mark.parametrize(
    ("paging", "body", "error"),
    [
        ({"by": "token", "param": "at", "next": "next"}, {"list": [], "next": "same"}, "go round in a circle"),
        ({"by": "offset", "param": "at"}, {"list": items(0)}, "the same page again"),
        ({"by": "offset", "param": "at", "total": "total"}, {"list": [], "total": 9}, "end after 0 of 9"),
        ({"by": "offset", "param": "at", "total": "totl"}, {"list": [], "total": 9}, '"paging.total" is no number'),
        ({"by": "cursor", "param": "at", "next": "next", "more": "more"}, {"list": [], "more": True}, "and not where"),
        ({"by": "cursor", "param": "at", "next": "next", "more": "more"}, {"list": []}, '"paging.more" is null'),
        (None, {"lst": [], "total": 0}, 'finds no list among the reply\'s keys: "lst, total"'),
        (None, b"<html>Sign in</html>", "the reply is not JSON"),
        (None, b"", "the reply is not JSON"),
        (None, {"list": [{"id": 1}, {}]}, "map.id: in 1 of 2 entries empty (id)"),
    ],
)
async def test_what_may_be_incomplete_is_a_failure(paging, body, error, read):
    with Loopback(lambda _: Answer(body)) as service:
        trial = await read(http={"url": service.url, "paging": paging}, items="list")
    assert trial.entries == []
    assert error in trial.error


@pytest.mark.parametrize(
    ("limit", "error"),
    [("listing.MAX_PAGES", "2 pages"), ("listing.MAX_ENTRIES", "2 entries"), ("service.REPLY_BYTES", "2 bytes")],
)
async def test_each_limit_refuses(limit, error, read, monkeypatch):
    monkeypatch.setattr(f"laneherd.sources.{limit}", 2)
    with Loopback(linked) as service:
        assert (
            f"limit of {error}" in (await read(http={"url": service.url, "paging": {"by": "link"}}, items="list")).error
        )


async def test_an_entry_on_two_pages_counts_once_in_its_later_version(read):
    with Loopback(
        lambda _: Answer([{"id": 1, "at": "09:01"}, {"id": 2, "at": "08:00"}, {"id": 1, "at": "09:00"}])
    ) as service:
        trial = await read(http={"url": service.url}, map={"id": "id", "updated_at": "at"})
    assert trial.entries == [{"id": "1", "updated_at": "09:01"}, {"id": "2", "updated_at": "08:00"}]


async def test_transient_faults_are_retried_and_retry_after_is_honoured(read, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr("laneherd.sources.service.sleep", sleep)
    with Loopback(lambda _: Answer(items(0))) as service:
        date = formatdate(time.time() + 50, usegmt=True)
        service.faults = {
            0: HANG_UP,
            1: Answer({}, 429, {"Retry-After": "7"}),
            2: Answer({}, 503, {"Retry-After": date}),
        }
        assert len((await read(http={"url": service.url})).entries) == 2
        assert (waits[:2], 7 < waits[2] <= 50) == ([0.001, 7], True)
        service.faults = dict.fromkeys(range(99), Answer(b"Bad gateway", 502))
        assert (await read(http={"url": service.url})).error == "the service answered 502"
    assert len(service.asked) == 8


@pytest.mark.parametrize("way", ["redirect", "link", "detail"])
async def test_nothing_goes_to_another_host(way, read):
    with Loopback() as other:
        answer = {
            "redirect": Answer({}, 302, {"Location": other.url}),
            "link": Answer([], 200, {"Link": f'<{other.url}>; rel="next"'}),
            "detail": Answer([{"id": 1, "self": other.url}]),
        }[way]
        with Loopback(lambda _: answer) as service:
            keys = {"headers": {"X-Key": SECRET}, "paging": {"by": "link"}, "detail": {"url": "${{ self }}"}}
            trial = await read(http={"url": service.url, **keys})
    assert (other.asked, trial.error) == (
        [],
        f'the service points to another host, which is not followed: "{other.url}"',
    )


async def test_a_redirect_on_the_same_host_keeps_the_credential(read):
    with Loopback(lambda _: Answer(items(0))) as service:
        service.faults[0] = Answer({}, 301, {"Location": "/new"})
        assert (
            await read(http={"url": service.url + "/?a=1", "auth": {"bearer": SECRET}, "query": {"b": [2, 3]}})
        ).error is None
    assert [(a.target, a.headers["authorization"]) for a in service.asked] == [
        ("/?a=1&b=2&b=3", f"Bearer {TOKEN}"),
        ("/new", f"Bearer {TOKEN}"),
    ]


@pytest.mark.parametrize("status", [200, 401, 500])
@pytest.mark.parametrize(
    "keys", [{}, {"error": "[0].echo"}, {"error": "abs([0].echo)"}], ids=["mapped", "error", "misfit"]
)
async def test_a_service_that_echoes_the_credential_shows_it_nowhere(status, keys, read):
    def echo(asked):
        echoed = " ".join([asked.target, asked.headers["authorization"], TOKEN, quote(TOKEN, safe="").lower()])
        return Answer(json.dumps([{"id": 1, "echo": "x" * 60 + echoed}]).replace("/", "\\/").encode(), status)

    with Loopback(echo) as service:
        http = {"url": service.url, "query": {"key": SECRET}, "auth": {"username": "me", "password": SECRET}, **keys}
        shown = (await read(http=http, map={"id": "id", "updated_at": "id", "body": "echo"})).model_dump_json()
    assert "Basic *** *** ***" in shown
    assert service.asked[0].headers["authorization"][6:] not in shown


@pytest.mark.parametrize(
    ("http", "error"),
    [
        ({"url": SECRET}, "not a valid http or https URL"),
        ({"url": f"http://me:{SECRET}@127.0.0.1:1"}, "URL"),
        ({"headers": {"X-Key": f"{SECRET}\nmore"}}, "no header can hold"),
        ({"headers": {"X-Key": f"{SECRET}é"}}, "no header can hold"),
        ({"headers": {"X-Key": "${{ secrets.ABSENT }}"}}, "the secret ABSENT is not set"),
    ],
)
async def test_a_request_that_cannot_be_made_says_why(http, error, read):
    with Loopback() as service:
        assert error in (await read(http={"url": service.url} | http)).error
