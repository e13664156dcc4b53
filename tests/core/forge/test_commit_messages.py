from laneherd.core.checks.file_rules import without_terms
from laneherd.core.forge.commit_messages import conventional, with_subjects


def test_another_wording_has_no_long_line():
    [message] = with_subjects(f"Old\n\n- {'dig ' * 40}", [conventional("Garden: " + "bed, " * 30, "feat")])
    assert message.startswith("feat: garden: bed") and message.count("dig") == 40
    assert max(map(len, message.split("\n"))) <= 72


def test_a_private_term_is_hidden_however_it_is_spelled():
    assert without_terms(["Initech", "Straße"], "For INITECH\n\nThe Straße") == "For ***\n\nthe ***"
