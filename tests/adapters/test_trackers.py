import pytest

from support.tracker_boards import BOARDS, JiraBoard
from support.tracker_suite import CLAIM, MERGED, STARTED, TrackerSuite, backlog_on

pytestmark = pytest.mark.anyio


@pytest.fixture(params=BOARDS)
def fake(request):
    with request.param() as fake:
        yield fake


class TestTrackers(TrackerSuite):
    pass


async def test_a_customer_of_jira_sees_our_comment_neither_new_nor_edited(project):
    with JiraBoard() as jira:
        issue, backlog = jira.add(1), backlog_on(jira, project)
        for before, after in [(None, STARTED), (STARTED, MERGED)]:
            await backlog.post("SHOP-1", CLAIM, before, after)
            assert [jira.comment(*each)["jsdPublic"] for each in jira.numbered(issue)] == [False]
