import pytest

from laneherd.core.inbox.caller_signs import Lineage, Process

LANE = {"LANEHERD_TOKEN": "t", "LANEHERD_RUN": "r"}


def here(env=None, supervisor=False):
    return Process(1, env or {}, True, supervisor)


def there(env=None, supervisor=False):
    return Process(2, env or {}, False, supervisor)


@pytest.mark.parametrize(
    ("processes", "marked", "is_lane", "has_token"),
    [
        pytest.param([here(), here()], None, False, False, id="the owner"),
        pytest.param([here({"LANEHERD_PORT": "3000"})], None, False, False, id="the owner trying a dev server"),
        pytest.param([here({"LANEHERD_LANE": "north"})], None, True, False, id="one sign is left"),
        pytest.param([here(), there(), here(LANE)], None, True, True, id="an ancestor has the signs"),
        pytest.param([here(), here(supervisor=True)], None, True, False, id="a step became env -i"),
        pytest.param([here()], True, True, False, id="an orphan"),
        pytest.param([here(LANE), there(LANE), there(supervisor=True)], False, False, False, id="a demo in a lane"),
        pytest.param([here(LANE), there(supervisor=True)], False, False, False, id="a step became that demo"),
        pytest.param([here(LANE), there(supervisor=True)], None, True, True, id="a child kept outside the home"),
        pytest.param([here({"LANEHERD_TOKEN": "own"}), there(LANE)], False, True, True, id="a lane inside a lane"),
    ],
)
def test_a_sign_makes_a_lane_of_the_home_that_gave_it(processes, marked, is_lane, has_token):
    lineage = Lineage(processes, marked)
    assert (lineage.why_a_lane() is not None, lineage.lane_process() is not None) == (is_lane, has_token)
