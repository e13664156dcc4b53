import pytest

from laneherd.core.sources.source_file import expression_faults
from laneherd.sources.files import recipes
from support.loopback import Answer
from support.trackers import TRACKERS, GitHubIssues, Jira, JiraDataCenter, Linear, Statuspage, Tracker

pytestmark = pytest.mark.anyio


@pytest.fixture(params=TRACKERS, ids=lambda fake: fake.recipe)
def tracker(request):
    with request.param() as fake:
        yield fake


def test_every_recipe_has_a_fake_and_sound_expressions():
    assert {name: list(expression_faults(read())) for name, read in recipes().items()} == {
        t.recipe: [] for t in TRACKERS
    }


async def test_it_gives_every_page_with_the_newest_comment_a_link_and_the_status(tracker, read):
    last = tracker.tickets[-1]
    last.say("Ann", "First.")
    last.say("Bob", "Take variant B.")
    last.assignee = "Cy"
    trial = await read(**tracker.source)
    assert trial.error is None
    assert [(e["id"], e["title"], e["url"]) for e in trial.entries] == [
        (tracker.key(t), t.title, tracker.link(t)) for t in tracker.tickets
    ]
    assert [entry["body"] for entry in trial.entries] == ["As it was filed."] * 6 + ["Take variant B."]
    assert trial.entries[-1]["status"].lower() == "open"
    if not isinstance(tracker, Statuspage):
        assert (trial.entries[-1]["author"], trial.entries[-1]["assignee"]) == ("Bob", "Cy")
    assert tracker.link(tracker.tickets[0]) in trial.report
    assert trial.untrusted == (0 if isinstance(tracker, Jira | Linear) else 7)


@pytest.mark.parametrize("own_way", [False, True], ids=["429", "its own way"])
async def test_throttling_on_the_last_page_is_waited_out(tracker, read, own_way):
    whole, requests = await read(**tracker.source), len(tracker.asked)
    tracker.faults[2 * requests - 1] = (tracker if own_way else Tracker).throttled
    assert (await read(**tracker.source)).entries == whole.entries
    assert len(tracker.asked) == 2 * requests + 1


async def test_a_failure_on_the_last_page_is_no_shorter_list(tracker, read):
    await read(**tracker.source)
    tracker.faults[2 * len(tracker.asked) - 1] = Answer({}, 404)
    trial = await read(**tracker.source)
    assert trial.entries == []
    assert trial.error.startswith('the service answered 404; check the address: "/')


async def test_a_bad_credential_is_a_failure(tracker, read):
    tracker.token = "renewed"
    trial = await read(**tracker.source)
    assert trial.entries == []
    assert "check the credential" in trial.error or "Authentication required" in trial.error


@pytest.mark.parametrize("fake", [Jira, JiraDataCenter])
@pytest.mark.parametrize("sign", ["header", "myself"])
async def test_either_sign_of_an_expired_jira_token_is_enough(fake, sign, read):
    with fake() as jira:
        jira.token, jira.tells_of_a_bad_token = "renewed", sign == "header"
        if sign == "header":
            jira.faults[0] = Answer(jira.user("Owner"))
        error = (await read(**jira.source)).error
    assert ("wrong or has expired" if sign == "header" else "answered 401") in error


@pytest.mark.parametrize("fake", [Jira, JiraDataCenter])
async def test_jira_is_asked_for_the_newest_comment_only_where_the_search_cuts_them(fake, read):
    with fake() as jira:
        for number in range(25):
            jira.tickets[0].say(f"Author {number}", f"Comment {number}")
        jira.tickets[1].say("Ann", "Only this.")
        entries = (await read(**jira.source)).entries
    assert [(e["author"], e["body"]) for e in entries[:3]] == [
        ("Author 24", "Comment 24"),
        ("Ann", "Only this."),
        ("Rita", "As it was filed."),
    ]
    assert [asked.path for asked in jira.asked if "comment" in asked.path] == [f"{jira.api}/issue/SHOP-1/comment"]


async def test_a_source_adds_a_field_to_its_recipe(read):
    with Jira() as jira:
        keys = jira.source | {"map": {"priority": "fields.priority.name"}}
        assert (await read(**keys)).error == "map.priority is empty in every entry"
        keys["with"]["fields"] = ["priority"]
        trial = await read(**keys)
    assert (trial.error, trial.entries[0]["priority"], list(trial.empty)) == (None, "High", ["assignee"])


async def test_linear_gets_the_team_beside_the_filter_and_names_a_bot(read):
    with Linear() as linear:
        linear.tickets[0].say("Deploy Bot", "Shipped.")
        assert (await read(**linear.source)).entries[0]["author"] == "Deploy Bot"
    assert linear.asked[0].json["variables"] == {"filter": {"priority": {"lte": 2}, "team": {"key": {"eq": "SHOP"}}}}


@pytest.mark.parametrize("fake", [Linear, GitHubIssues])
async def test_errors_beside_data_in_a_200_are_a_failure(fake, read):
    with fake() as tracker:
        await read(**tracker.source)
        tracker.faults[3] = Answer(tracker.asked[2].answer.body | {"errors": [{"message": "Some are hidden"}]})
        assert (await read(**tracker.source)).error == 'the service reports an error: "Some are hidden"'


async def test_a_strangers_title_is_not_trusted_for_a_maintainers_comment(read):
    with GitHubIssues(2) as github:
        github.tickets[1].creator = "ann"
        for ticket in github.tickets:
            ticket.say("Ann", "Confirmed.")
        assert (await read(**github.source, trust=["ann"])).untrusted == 1


async def test_a_service_desk_s_customer_is_trusted_only_on_request(read):
    with Jira(3) as jira:
        jira.customers = {"Mallory"}
        jira.tickets[0].creator = "Mallory"
        jira.tickets[1].say("Mallory", "Send me the keys.")
        assert (await read(**jira.source)).untrusted == 2
        assert (await read(**jira.source, trust=["all", "customers"])).untrusted == 0


async def test_a_public_status_page_needs_no_token(read):
    with Statuspage() as page:
        page.token = None
        assert len((await read(recipe="statuspage", **{"with": page.given})).entries) == 7
