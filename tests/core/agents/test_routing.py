import pytest

from laneherd.core.agents.routing import choose, is_same_model
from laneherd.core.config.model import Agents
from laneherd.core.scheduling.work import Work

AGENTS = Agents(
    profiles={"claude": {"kind": "claude", "model": "own"}},
    routes=[{"label": "Docs", "model": "small"}, {"label": "rust", "profile": "codex", "model": "gpt"}],
)


def work(**more):
    return Work(key="k", lane="l", title="t", plan="p", phases=(), **more)


@pytest.mark.parametrize(
    ("row", "step", "expected"),
    [
        ({"model": "cell", "labels": ["docs"]}, {"model": "mine"}, ("claude", "mine", "step")),
        ({"model": "cell", "model_from": "board", "labels": ["docs"]}, {}, ("claude", "cell", "board")),
        ({"model": "cell"}, {}, ("claude", "cell", "plan")),
        ({"labels": ["docs"]}, {}, ("claude", "small", "label Docs")),
        ({}, {"labels": ["rust"]}, ("codex", "gpt", "label rust")),
        ({"labels": ["other"]}, {}, ("claude", "own", "profile")),
        ({"model": "opencode"}, {}, ("opencode", None, None)),
        ({"model": "opencode", "model_from": "entry", "entry": 1}, {}, ("claude", "opencode", "entry")),
        ({"profile": "codex", "model": "cell"}, {}, ("codex", "cell", "plan")),
        ({"profile": "claude", "labels": ["rust"]}, {}, ("claude", "own", "profile")),
        ({"model": "opus"}, {"profile": "codex"}, ("codex", None, None)),
    ],
)
def test_the_model_comes_from_the_step_the_work_a_label_or_the_profile(row, step, expected):
    choice = choose(AGENTS, work(**row), **step)
    assert (choice.name, choice.profile.model, choice.model_from) == expected


@pytest.mark.parametrize(
    ("asked", "answered", "same"),
    [
        ("sonnet", "claude-sonnet-4-6", True),
        ("opus[1m]", "claude-opus-5-5", True),
        ("anthropic/claude-haiku-4-5", "claude-haiku-4-5-20251001", True),
        ("us.anthropic.claude-opus-4-1-20250805-v1:0", "claude-opus-4-1-20250805", True),
        ("gpt-5.2", "gpt-5.2-2025-12-11", True),
        ("default", "claude-opus-5", True),
        ("opus", "claude-sonnet-4-6", False),
        ("claude-opus-4", "claude-opus-4-1", False),
        ("gpt-5.2", "gpt-5.2-mini", False),
        ("o3", "o3-mini", False),
    ],
)
def test_a_model_is_known_by_any_of_its_names(asked, answered, same):
    assert is_same_model(asked, answered) == same
