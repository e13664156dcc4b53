import pytest

from support.tracker_boards import BOARDS, GRAPH
from support.trackers import TOKEN

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("kind", BOARDS)
async def test_a_dozen_tickets_are_merged_in_order_and_follow_their_work(kind, herd, project):
    with kind() as fake:
        issues = [fake.add(number, needs) for number, needs in GRAPH.items()]
        fake.board(project)
        await herd.start("shop")
    order = [int(subject.split()[1]) for subject in project.merges()]
    assert (herd.board.state, sorted(order)) == ("done", list(GRAPH))
    assert all(order.index(need) < order.index(number) for number, needs in GRAPH.items() for need in needs)
    for issue in issues:
        [(_, comment)] = issue.comments
        moves = [each for each in issue.history if ":" not in each]
        assert (moves, issue.labels) == (["started"] * (fake.kind != "github-issues") + ["done"], [])
        assert comment.startswith("Merged into main as ") and f"> Dug {fake.key(issue.number)}." in comment
    assert f"Dug {fake.key(1)}." in project.prompts(fake.key(3))[0]
    assert (project.git("for-each-ref", "refs/laneherd"), TOKEN in str(herd.events())) == ("", False)
