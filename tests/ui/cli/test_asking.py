import pytest

from laneherd.ui.cli.commands.inbox import ask_the_person


@pytest.mark.parametrize(
    ("options", "typed", "answer"),
    [(["Clay", "Loam"], "2", "Loam"), (["Clay", "Loam"], "Sand", "Sand"), (["2", "4"], "2", "2"), ([], "1", "1")],
)
def test_a_number_picks_an_option_unless_the_options_are_numbers(monkeypatch, options, typed, answer):
    monkeypatch.setattr("laneherd.ui.cli.commands.inbox.prompt", lambda _: typed)
    assert ask_the_person({"kind": "question", "options": options, "effects": {}}) == ("answer", answer)
