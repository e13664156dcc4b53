import pytest

from laneherd.core.recap.gist import gist_of
from laneherd.core.recap.model import Recap, WorkRecap
from laneherd.core.recap.text import recap_text


@pytest.mark.parametrize(
    ("message", "gist"),
    [
        ("## Summary\n\nAdded `Stats`\nwith tests.\n\n- one\n- two", "Added `Stats`\nwith tests."),
        ("Summary\n=======\n- Added it\n- Tested it", "Added it"),
        ("```\ncode\n```\n| a |\n|---|\n| b |\n\nDone.", "Done."),
        ("# Done", "# Done"),
        ("", ""),
    ],
)
def test_the_gist_is_the_first_prose(message, gist):
    assert gist_of(message) == gist


def test_the_short_text_has_the_gist_and_the_full_one_the_command_for_the_diff():
    work = WorkRecap.model_validate(
        {"id": 1, "board_id": 1, "name": "P1", "title": "P1 Bed", "lane": "a", "run": "r", "state": "merged"}
        | {"message": "## Summary\n\nDug.\n\nMore.", "commits": {"start": "a" * 40, "end": "b" * 40}}
    )
    recap = Recap(board="plan", board_id=1, project="garden", branch="night", work=[work])
    assert "    > Dug.\n" in recap_text(recap)
    assert f"    git diff {'a' * 12} {'b' * 12}\n" in recap_text(recap, full=True)
