from soak import night
from soak.checks import complaints
from soak.schedule import short
from soak.trial import Soak


def test_a_board_gets_through_every_kind_of_fault(tmp_path):
    assert complaints(Soak(tmp_path, short(seed=1)).run()) == []


def test_a_night_falls_back_from_claude_code_to_codex_and_needs_nobody(tmp_path):
    assert night.Night(tmp_path, night.short()).run() == []
