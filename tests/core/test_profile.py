import pytest

from laneherd.core.profile import Profile


def test_unquoted_numbers_are_words():
    profile = Profile(kind="command", command=["sleep", 1], model=5.1)
    assert (profile.command, profile.model) == (("sleep", "1"), "5.1")


@pytest.mark.parametrize(
    ("keys", "cause"), [({}, 'needs "command"'), ({"command": ["x"], "permissions": {"deny": ["y"]}}, "cannot enforce")]
)
def test_a_command_agent_is_refused_what_it_cannot_keep(keys, cause):
    with pytest.raises(ValueError, match=cause):
        Profile(kind="command", **keys)
