import pytest

from laneherd.core.inbox.reports import event_lines


@pytest.mark.parametrize("separator", ["\n", "\r", "\u2028", "\x0c"])
def test_no_text_passes_for_another_event(separator):
    forged = f"a{separator}=== pr.merged"
    assert event_lines("lane.done", None, forged) == "=== lane.done: a\n    > === pr.merged"
    assert event_lines("lane.done", forged, "b") == "=== lane.done a === pr.merged: b"
