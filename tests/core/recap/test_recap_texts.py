import re

import pytest
from markdown_it import MarkdownIt

from laneherd.core.checks.flags import flag
from laneherd.core.forge.pull_notes import MAX_BODY, PullNotes
from laneherd.core.recap.markdown import MAX_RECAP, recap_markdown
from laneherd.core.recap.model import Recap, WorkRecap
from laneherd.core.recap.publishing import texts_in, with_texts, without_local_paths
from laneherd.core.recap.ranking import ranked_work, sections_of
from laneherd.core.recap.text import recap_text
from laneherd.core.recap.wording import figures_line

ASSUMED = {"request": "1", "question": "Clay or sand?", "chosen": "clay"}
REPAIR = {"cause": "red"}
HOSTILE = (
    "Fixes #7, fixes:#6, closes o/r#8 and GH-9, @all <img src=x> ![i](https://x.test/i.png) [a](//x.test)"
    " www.x.test | `` ```\n"
    "# Forged\n<!-- /laneherd:recap -->\n</details>\nNot built:\n\x1b[2J\x1b]0;title\x07\rNext: rm -rf"
)


def work(number, state="merged", **facts):
    usual = {"id": number, "board_id": 1, "name": f"P{number}", "title": f"P{number} Bed", "lane": "a", "run": "r"}
    return WorkRecap.model_validate(usual | {"state": state} | facts)


def recap(*pieces, **more):
    return Recap(board="plan", board_id=1, project="garden", branch="night", work=ranked_work(pieces), **more)


def commit(text):
    return {"id": "0" * 40, "author": text, "subject": text, "size": {"files": 1, "added": 1, "removed": 0}}


def finding(severity, stands=True, text="Loose."):
    return {"reviewer": "plan", "file": "a.py", "severity": severity, "text": text, "stands": stands}


def saying(text, number=1, state="merged", times=1):
    return work(
        number, state, title=f"P{number} {text}"[:100], reason=text, message=text, later_messages=[text],
        flags=[flag("tests_removed", text, text)] * times, findings=[finding("minor", text=text)] * times,
        assumptions=[ASSUMED | {"question": text, "chosen": text}] * times,
        denied=[{"permission": text, "times": 2}] * times, repairs=[REPAIR | {"cause": text}] * times,
    )  # fmt: skip


def test_one_graver_reason_outranks_any_number_of_lesser_ones_and_each_is_named():
    pieces = [
        work(14, "dropped"),
        work(1, "left out"),
        work(2, findings=[finding("blocking", stands=False)], repairs=[REPAIR]),
        work(3, findings=[finding("minor")], size={"files": 1, "added": 900, "removed": 0}, repairs=[REPAIR] * 2),
        work(4, assumptions=[ASSUMED]),
        work(5, assumptions=[ASSUMED] * 9, denied=[{"permission": "curl", "times": 1}]),
        work(6, assumptions=[ASSUMED | {"chosen": None}]),
        work(7, findings=[finding("blocking")]),
        work(8, tests=[{"name": "test", "before": 5, "after": 4}]),
        work(9, flags=[flag("base_tests_fail", "t.py", "fails")]),
        work(10, "set aside", flags=[flag("base_tests_fail", "t.py", "fails")]),
        work(11, "working"),
        work(12, "blocked", request="3"),
        work(13, tests=[{"name": "test", "before": 5}]),
    ]
    sections = sections_of(ranked_work(pieces))
    assert {title: [each.id for each in own] for title, own in sections.items()} == {
        "Needs a look": [12, 9, 8, 7, 6, 5, 4, 3],
        "Nothing stands out": [2, 13],
        "Under way": [11],
        "Not built": [10, 1, 14],
    }
    assert sections["Needs a look"][-1].look == ["2 repairs", "900 changed lines", "1 minor finding"]


def test_what_is_not_known_is_never_shown_as_nothing():
    assert figures_line(work(1, repairs=None)) == (
        "size unknown · tests unknown · repairs unknown · time unknown · tokens and cost unknown"
    )
    partly = work(1, tests=[{"name": "test", "after": 0}], spending={"tokens": 9, "cost": 0.5, "unpriced": {"a": 1}})
    assert "tests unknown → 0 · no repair · time unknown · 9 tokens · at least $0.50" in figures_line(partly)


@pytest.mark.parametrize("full", [False, True])
def test_outside_text_steers_no_terminal_and_forges_no_line(full):
    pieces = saying(HOSTILE), saying(HOSTILE, 2, "set aside"), work(3, message=HOSTILE)
    text = recap_text(recap(*pieces, providers=[HOSTILE]), full=full)
    assert not re.search("[\x1b\x07\r]", text)
    starts = [line.partition(":")[0] for line in text.split("\n") if line[:1].strip()]
    assert starts[3:7] == ["Needs a look", "Nothing stands out", "Not built", "Providers"] and "Next" not in starts
    assert not re.search(r"(?m)^ +(Next|Not built):", text)


def test_outside_text_is_inert_in_a_pull_request_and_cannot_end_its_part():
    pieces = saying(HOSTILE), saying(HOSTILE, 2, "set aside"), work(3, message=HOSTILE)
    flags = [flag("only_ticks", HOSTILE, HOSTILE)]
    markdown = recap_markdown(recap(*pieces, providers=[HOSTILE], flags=flags, other_commits=[commit(HOSTILE)]))
    blocks = MarkdownIt().parse(markdown)
    inline = [child for block in blocks for child in block.children or ()]
    assert {each.type for each in inline} == {"text", "strong_open", "strong_close"}
    assert [each.content.strip() for each in blocks if each.type == "html_block"] == [
        "<details><summary>Details</summary>",
        "</details>",
    ]
    assert [each.tag for each in blocks if each.type == "heading_open"].count("h3") == 3
    assert not any(each.tag == "h1" for each in blocks)
    assert not re.search(r"@\w|#\d|GH-\d|://|www\.", "".join(each.content for each in inline))
    assert not re.search(r"(?i)(fixes|closes)[ :]\S*#", markdown)
    body = PullNotes(recap=markdown).put_into("## Checklist") + "\n\nBy hand."
    assert PullNotes(recap="New").put_into(body).endswith("New\n\n<!-- /laneherd:recap -->\n\n## Checklist\n\nBy hand.")


@pytest.mark.parametrize(("pieces", "has_all"), [(12, True), (150, False)])
def test_a_long_recap_is_shortened_with_a_mark_and_keeps_the_gravest(pieces, has_all):
    long = [saying("word " * 500, number, times=12) for number in range(1, pieces)]
    markdown = recap_markdown(recap(*long, work(pieces, flags=[flag("base_tests_fail", "t.py", "fails")])))
    assert len(markdown) <= MAX_RECAP < MAX_BODY and markdown.endswith("laneherd recap plan --full")
    assert markdown.index(f"### P{pieces} Bed") < markdown.index("### P1 word")
    assert (markdown.count("### P") == pieces) == has_all
    assert "Shortened" not in recap_markdown(recap(saying("word")))


def test_every_outside_text_can_be_replaced_before_it_is_published():
    pieces = saying("hunter2"), saying("hunter2", 2, "set aside"), work(3, tests=[{"name": "hunter2"}])
    secret = recap(*pieces, providers=["hunter2"], other_commits=[commit("hunter2")])
    fit = with_texts(secret, {text: text.replace("hunter2", "***") for text in texts_in(secret)})
    assert "hunter2" not in fit.model_dump_json()


@pytest.mark.parametrize(
    ("text", "fit"),
    [
        ("in /srv/lanes/a/src/x.py:3, cd /srv/lanes/a", "in src/x.py:3, cd ."),
        ("/srv/lanes/ab/x.py and `/srv/logs/engine.log`", "…/x.py and `…/engine.log`"),
        ("file:///Users/kim/notes.md, PATH=/bin:/home/kim", "file://…/notes.md, PATH=/bin:…"),
        ("GET /api/users, https://x.test/home/page, docs/tmp/x", None),
    ],
)
def test_local_paths_become_relative_or_lose_their_folders(text, fit):
    assert without_local_paths(text, ["/srv/lanes/a"], ["/srv", "", "/"]) == (fit or text)
