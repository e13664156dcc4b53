import pytest

from support.tracker_boards import BOARDS
from support.tracker_suite import TrackerSuite

pytestmark = pytest.mark.anyio


@pytest.fixture(params=BOARDS)
def fake(request):
    with request.param() as fake:
        yield fake


class TestTrackers(TrackerSuite):
    pass
