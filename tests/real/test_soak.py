from soak.checks import complaints
from soak.schedule import short
from soak.trial import Soak


def test_a_board_gets_through_every_kind_of_fault(tmp_path):
    assert complaints(Soak(tmp_path, short(seed=1)).run()) == []
