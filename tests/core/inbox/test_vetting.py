import pytest

from laneherd.core.inbox.vetting import Claim, claim_in

SETTLED = {"verdict": "settled", "text": "Clay", "file": "./docs/plan.md", "quote": "Beds are\n  of clay."}


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ({}, Claim("Clay", "docs/plan.md", "Beds are of clay.")),
        ({"verdict": "permission"}, "it asks for a permission"),
        ({"verdict": "open", "text": "The plan names both"}, "The plan names both"),
        ({"text": " "}, "its answer is empty, or longer than 2,000 characters"),
        *(({"quote": quote}, "its answer cites no passage of a file") for quote in (None, "clay", " " * 20)),
        *(({"file": file}, "its answer cites no passage of a file") for file in (None, "/etc/x", "../x", "a\nb")),
    ],
)
def test_only_an_answer_with_a_passage_of_a_file_is_a_claim(change, outcome):
    assert claim_in(SETTLED | change) == outcome


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (b"Beds are of clay.", 1),
        (b"\xef\xbb\xbfBeds are of clay.\n", 1),
        (b"# Plan\r\n\r\nx\r\n\tBeds  are\r\n  of clay.\r\n", 4),
        (b"Beds are not of clay.", None),
        (None, None),
    ],
)
def test_a_passage_is_found_however_it_is_wrapped(content, line):
    assert claim_in(SETTLED).line_in(content) == line
