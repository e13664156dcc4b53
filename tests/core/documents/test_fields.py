import pytest
from pydantic import TypeAdapter

from laneherd.core.documents.fields import Duration, seconds


@pytest.mark.parametrize(("text", "value"), [("30s", 30), ("1h 30m", 5400), ("1.5d", 129600), ("250ms", 0.25)])
def test_a_duration_reads_the_same_after_it_was_journalled(text, value):
    adapter = TypeAdapter(Duration)
    assert adapter.validate_json(adapter.dump_json(adapter.validate_python(text))) == value


@pytest.mark.parametrize("value", [30, "", "30", "-1s", "5 minutes", None, pytest.param("9" * 1_000_000, id="long")])
def test_anything_else_is_refused_with_an_example(value):
    with pytest.raises(ValueError, match=r"^.{1,60} is not a duration; write it like 30s"):
        seconds(value)
