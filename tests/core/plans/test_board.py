import re
from pathlib import Path

import pytest

from laneherd.core.errors import Invalid
from laneherd.core.plans.board import is_board, read_board
from laneherd.core.plans.plan_work import board_name

TITLES = ["Ledger", "Import, match and book", "Reminders", "Export"]
PHASES = "".join(f"## Phase {n}: {title}\n- [ ] task\n\n" for n, title in enumerate(TITLES, 1))
TABLE = """| Phase | Depends on | Writes | Serial marker | Model |
|-|-|-|-|-|
| 1 | — | `ledger/` | Migration | large |
| 2 | 1, User: bank contract | `bank/`, `ledger/` | | small |
| 3 | — | | | |

"""
FILES = {
    "plans/bills.md": PHASES,
    "plans/tabled.md": TABLE + PHASES,
    "plans/tax rules.md": PHASES,
    "plans/nested.md": "## Phase 1\n### Phase 1.1\n- [ ] a\n### Phase 1.2\n- [ ] b\n",
    "plans/bad.md": "## Phase 1\n- [ ] a → P5\n",
}
HEADER = "Lane | Port | Plan | Phases | Starts after | Model"
BILLS, TABLED, TAX = "[Bills](../bills.md)", "[T](../tabled.md)", "[Tax](../tax%20rules.md)"


def text_of(*rows, header=HEADER):
    lines = [header, "|".join("-" * len(header.split("|"))), *rows]
    return "# Autumn\n## Lanes\n" + "".join(f"| {line} |\n" for line in lines) + "\n[ref]: ../bills.md\n"


def work_of(*rows, header=HEADER):
    return read_board(text_of(*rows, header=header), "plans/autumn/board.md", FILES.get).work


def needs(work):
    return " ".join(
        ref.number if ref.plan == work.plan else f"{Path(ref.plan).stem}#{ref.number}" for ref in work.needs
    )


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        (f"{HEADER} | Profile | Labels", f"a | | {BILLS} | P1 | | | `codex` | ui, Docs ", ("codex", ("ui", "Docs"))),
        ("Lane | Label | Profil | Plan | Phases", f"a | ui | quick | {BILLS} | P1", ("quick", ("ui",))),
        ("Lane | Plan | Phases | Profile | Labels", f"a | {BILLS} | P1 | — | ", (None, ())),
    ],
)
def test_a_row_may_name_a_profile_and_labels(header, row, expected):
    [work] = work_of(row, header=header)
    assert (work.profile, work.labels, work.model, work.phases) == (*expected, None, ("1",))


def test_a_row_becomes_work():
    board = read_board(text_of(f"`bank` | 4100 | {TABLED} | P2 | P3 merged | huge"), "plans/autumn/board.md", FILES.get)
    assert (board.title, list(board.plans)) == ("Autumn", ["plans/tabled.md"])
    assert board.work[0].model_dump(exclude_defaults=True) == {
        "states_needs": True,
        "key": "plans/tabled.md#2",
        "lane": "bank",
        "title": "P2 Import, match and book",
        "plan": "plans/tabled.md",
        "phases": ("2",),
        "needs": ({"plan": "plans/tabled.md", "number": "1"}, {"plan": "plans/tabled.md", "number": "3"}),
        "gates": ("User: bank contract",),
        "writes": ("bank/", "ledger/"),
        "port": 4100,
        "model": "huge",
        "model_from": "board",
    }


def test_work_of_several_phases_joins_what_the_plan_says_of_them():
    (work,) = work_of(f"a | | {TABLED} | P2, P1 | |")
    assert (work.key, work.title) == ("plans/tabled.md#1+2", "P1–P2 Ledger, Import, match and book")
    assert (work.needs, work.writes, work.serial, work.model) == ((), ("ledger/", "bank/"), ("migration",), "large")


def test_one_phase_without_writes_lets_the_work_write_anywhere():
    (work,) = work_of(f"a | | {TABLED} | P1, P3 | |")
    assert (work.title, work.writes) == ("P1, P3 Ledger, Reminders", ())


@pytest.mark.parametrize(
    ("cell", "phases"),
    [
        *((cell, "1234") for cell in ("", "–", "all", "All phases", "alle")),
        *((cell, "123") for cell in ("P1–P3", "P1-3", "1 - 3", "P1 to P3", "Phases 1–3 Core", "P1..P3")),
        *((cell, "13") for cell in ("P1, P3", "1+3", "P1 Ledger and P3 Letters", "P1<br>P3", "P1 → P3", "P1 P3")),
        ("P1 Ledger – P3 Reminders", "123"),
        ("P2 Import, match and book", "2"),
        ("P2 Matching, 3 banks", "2"),
        ("✅ **Phase 2** (after P1)", "2"),
        ("Reminders", "3"),
        ("Ledger, Export", "14"),
        ("P1 Books, Export", "1"),
        ("(P2)", "2"),
    ],
)
def test_the_phases_cell_is_read_as_people_write_it(cell, phases):
    assert work_of(f"a | | {BILLS} | {cell} | |")[0].phases == tuple(phases)


@pytest.mark.parametrize(
    ("cell", "phases", "gates"),
    [
        *((cell, "", ()) for cell in ("", "now", "Now.", "sofort", "jetzt", "–", "--", "now (beside P1)")),
        *((cell, "1", ()) for cell in ("P1 merged", "Phase 1 merged", "P1 Ledger merged", "P1 gemergt", "P1")),
        *((cell, "1", ()) for cell in ("after P1 is merged", "P1 books merged", "P1 merged into main", "P1 (merged)")),
        *((cell, "1", ()) for cell in ("first merged", "`first`", "first P1 merged", "P1 ✅")),
        *((cell, "1 2", ()) for cell in ("P1, P2 merged", "P1 and P2", "P1 + P2 merged", "P1 merged<br>P2 merged")),
        ("P1–P3", "1 2 3", ()),
        ("P2 Import, match and book merged", "2", ()),
        ("tax-lane merged", "tax rules#1 tax rules#2", ()),
        ("tax-lane P2 merged", "tax rules#2", ()),
        (f"{TAX} P3 merged", "tax rules#3", ()),
        (f"{TAX}: P3, P4 merged, P1 merged", "tax rules#3 tax rules#4 1", ()),
        (f"P3 of {TAX} merged", "tax rules#3", ()),
        ("[P3](../tabled.md#phase-3) merged", "tabled#3", ()),
        ("[Nested](../nested.md) merged", "nested#1.1 nested#1.2", ()),
        ("P1 merged; User: mockups", "1", ("User: mockups",)),
        ("P1 merged — User: mockups", "1", ("User: mockups",)),
        ("now (User: mockups)", "", ("(User: mockups)",)),
        ("(P1 merged)", "1", ()),
        (f"P3 {TAX}", "tax rules#3", ()),
        ("User: mockups, P1 merged", "1", ("User: mockups",)),
        ("P1 merged (User: mockups)", "1", ("(User: mockups)",)),
        ("User: logo, fonts and colours; Legal: terms", "", ("User: logo, fonts and colours", "Legal: terms")),
        *(
            (cell, "", (cell,))
            for cell in (
                "User: approve P1 mockups",
                "User: approve P1 and P2",
                "P1 deployed",
                "P1 or P2 merged",
                "P1 not merged",
                "2031-03-01",
                "1.3.2031",
                "PR 12 merged",
                "#12 merged",
            )
        ),
    ],
)
def test_starts_after_gives_needs_and_gates(cell, phases, gates):
    rows = (f"first | | {BILLS} | P1 | |", f"tax-lane | | {TAX} | 1–2 | |", f"last | | {BILLS} | P4 | {cell} |")
    last = work_of(*rows)[-1]
    assert (needs(last), last.gates) == (phases, gates)


@pytest.mark.parametrize("name", ["↳ `bank-ui`", "↳", "↳ Bank UI", "bank-ui", "&nbsp;↳ (same)"])
def test_a_continuation_keeps_lane_port_and_plan(name):
    first, second = work_of(f"Bank UI | 4100 | {BILLS} | P1 | |", f"{name} | – | | P3 | |")
    assert (first.lane, second.lane, second.port, second.key) == ("bank-ui", "bank-ui", 4100, "plans/bills.md#3")
    assert second.needs == ()


def test_a_phase_that_a_lane_repeats_stays_with_its_earlier_row():
    first, second = work_of(f"a | | {BILLS} | P1 | |", "↳ | | | P1–P2 | P1 merged |")
    assert (first.phases, second.phases, needs(second)) == (("1",), ("2",), "1")


def test_a_container_leaves_a_sub_phase_to_the_row_that_names_it():
    first, second = work_of("a | | [N](../nested.md) | P1 | |", "b | | [N](../nested.md) | P1.2 | |")
    assert (first.phases, second.phases) == (("1.1",), ("1.2",))


@pytest.mark.parametrize(
    "link", ["[B][ref]", "[B](../bills.md#phase-1)", "[B](./../%62ills.md)", "[B](/plans/bills.md)", "`../bills.md`"]
)
def test_a_link_is_relative_to_the_board(link):
    assert work_of(f"a | | {link} | P1 | |")[0].plan == "plans/bills.md"


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Spur | Port | Plan | Phasen | Startet nach | Modell", f"a | | {BILLS} | P2 | P1 |"),
        ("A | B | C | D | E | F", f"a | | {BILLS} | P2 | P1 |"),
        ("Lane | Port | Plan | Scope | When | Model | Notes", f"a | | {BILLS} | P2 | P1 | | hello"),
        ("Plan | Starts after | Lane | Phases", f"{BILLS} | P1 | a | P2"),
        ("# | Lane | Plan | Phases | Depends on | Status", f"1 | a | {BILLS} | P2 | P1 | open"),
    ],
)
def test_columns_are_read_by_name_or_else_by_position(header, row):
    (work,) = work_of(row, header=header)
    assert (work.lane, work.key, needs(work), work.model) == ("a", "plans/bills.md#2", "1", None)


def test_a_board_saved_on_windows_is_the_same_board():
    rows = (f"a | | {BILLS} | P1 | |", "↳ | | | P2 | P1 merged |")
    text = "\ufeff" + text_of(*rows).replace("\n", "\r\n")
    assert read_board(text, "plans/autumn/board.md", FILES.get).work == work_of(*rows)


def test_a_plan_may_hold_its_own_lanes_in_several_tables():
    wave = "### Wave\n| Lane | Phases |\n|-|-|\n| {} | {} |\n\n"
    text = "## Lanes\n" + wave.format("a", "P1") + wave.format("b", "P2") + PHASES
    assert [work.key for work in read_board(text, "own.md", {}.get).work] == ["own.md#1", "own.md#2"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["a | | [X](gone.md) | P1 | |"], "5: broken link: there is no file plans/autumn/gone.md"),
        (["a | | [X](../../../x.md) | P1 | |"], '5: the link "../../../x.md" leads outside the repository'),
        (["a | | [X](https://example.com/x.md) | P1 | |"], '5: "https://example.com/x.md" is not a file of this'),
        (["a | | Bills | P1 | |"], '5: "Bills" is not a link to a plan'),
        (["a | | | P1 | |"], "5: this row names no plan"),
        ([f"a | | {BILLS} {TAX} | P1 | |"], "5: this row links several plans"),
        ([f"a | | {BILLS} | P9 | |"], "5: unknown phase 9 (the plan has 1, 2, 3, 4) in plans/bills.md"),
        ([f"a | | {BILLS} | some | |"], '5: "some" names no phase of plans/bills.md'),
        ([f"a | | {BILLS} | P1 but not P2 | |"], "5: cannot tell which phases"),
        ([f"a | | {BILLS} | P1 | P9 merged |"], "5: Starts after: unknown phase 9"),
        ([f"a | | {BILLS} | P1 | [X](gone.md) P1 merged |"], "5: Starts after: broken link"),
        ([f"a | | {BILLS} | P1 | P1 merged |"], "5: Starts after: this row waits for itself"),
        ([f"a | | {BILLS} | P1 | a merged |"], "5: Starts after: lane a waits for itself"),
        ([f"a | 70000 | {BILLS} | P1 | |"], '5: "70000" is not a port'),
        ([f"../a | | {BILLS} | P1 | |"], '5: "../a" cannot name a lane'),
        ([f"--force | | {BILLS} | P1 | |"], '5: "--force" cannot name a lane'),
        ([f"↳ | | {BILLS} | P1 | |"], "5: ↳ has no lane above it"),
        (
            [f"a | | {BILLS} | P1 | |", "↳ b | | | P2 | |"],
            '6: ↳ continues a lane, but no valid row above is called "b"',
        ),
        ([f"a | | {BILLS} | P1 | |", f"b | | {BILLS} | 1–2 | |"], "6: phase 1 is already built by lane a at line 5"),
        ([f"a | | {BILLS} | P1 | |", "↳ | | | P1 | |"], "6: phase 1 is already built by lane a at line 5"),
        ([f"a | | {BILLS} | P1 | |\n\n| b | | {BILLS} | P2 | |"], "7: this row is not part of a table"),
        (
            [f"a | | {BILLS} | P1 | P3 merged |", "↳ | | | P3 | |"],
            "5: cycle: P1 Ledger (lane a) waits for P3 Reminders (lane a), which waits for P1 Ledger (lane a)",
        ),
        ([f"a | | {BILLS} | P1 | |"] * 2001, "3: a board may have 2,000 rows"),
    ],
)
def test_what_is_wrong_with_a_row_is_named_with_its_line(rows, expected):
    with pytest.raises(Invalid) as raised:
        work_of(*rows)
    (problem,) = raised.value.problems
    assert str(problem).startswith(f"plans/autumn/board.md:{expected}")


def test_an_unknown_column_that_may_hold_the_order_is_refused():
    with pytest.raises(Invalid, match='cannot tell what the column "Gate" is'):
        work_of(f"a | {BILLS} | P2 | P1", header="Lane | Plan | Phases | Gate")


def test_every_problem_is_reported_at_once_with_those_of_the_plans():
    with pytest.raises(Invalid) as raised:
        work_of("a | | [X](../bad.md) | P1 | |", f"b | x | {BILLS} | P1 | |", f"c | | {BILLS} | P9 | |")
    assert [(Path(problem.file).name, problem.line) for problem in raised.value.problems] == [
        ("board.md", 6),
        ("board.md", 7),
        ("bad.md", 2),
    ]


def test_a_plan_without_a_table_runs_in_order_in_one_lane():
    work = read_board(PHASES, "specs/004-bills/tasks.md", {}.get).work
    assert [(it.lane, needs(it)) for it in work] == [("004-bills", need) for need in ("", "1", "2", "3")]


def test_a_plan_with_a_table_gets_a_lane_per_phase():
    work = read_board(TABLE + PHASES, "plans/2031-03-01-bills.md", {}.get).work
    assert {it.lane: needs(it) for it in work} == {"bills-p1": "", "bills-p2": "1", "bills-p3": "", "bills-p4": "3"}


def test_a_phase_that_the_table_leaves_out_can_close_a_cycle():
    with pytest.raises(Invalid, match=r"p\.md:3: cycle: P1 Ledger .* waits for P2 Import"):
        read_board("| Phase | Depends on |\n|-|-|\n| 1 | 2 |\n\n" + PHASES, "p.md", {}.get)


def test_a_chain_of_a_thousand_phases_is_read():
    text = "".join(f"## Phase {n}: {'Long title ' * 9}\n- [ ] a\n" for n in range(1, 1001))
    work = read_board(text, "p.md", {}.get).work
    assert (len(work), needs(work[-1]), len(work[-1].title)) == (1000, "999", 70)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Lanes\n| a |\n|-|\n", True),
        ("#### 🛤 Spuren (3)\nText.\n\n| a |\n|-|\n", True),
        ("## Lanes\nNone yet.\n## Other\n| a |\n|-|\n", False),
        ("## Lanes on the map\n| Road | Width |\n|-|-|\n", False),
        ("```\n## Lanes\n| a |\n|-|\n```\n", False),
        (TABLE + PHASES, False),
    ],
)
def test_a_board_is_a_lanes_heading_with_a_table(text, expected):
    assert is_board(text) is expected


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("plans/board-07/board.md", "board-07"),
        ("specs/004-Bills/TASKS.md", "004-bills"),
        ("plans/Über Uns.md", "uber-uns"),
        ("PLAN.md", "plan"),
    ],
)
def test_a_board_is_named_after_its_file_or_directory(path, name):
    assert board_name(path) == name


def test_names_in_other_scripts_stay_safe_and_apart():
    names = {board_name(path) for path in ("計画.md", "план.md")}
    assert [bool(re.fullmatch(r"board-[0-9a-f]{8}", name)) for name in names] == [True, True]


def test_the_manuals_examples_mean_what_it_says():
    manual = (Path(__file__).parents[3] / "docs/plans.md").read_text(encoding="utf-8")
    plan, board = re.findall(r"```markdown\n(.*?)```", manual, re.S)
    read = read_board(board, "plans/spring/board.md", {"plans/loans.md": plan}.get)
    assert [(phase.done, phase.total) for phase in read.plans["plans/loans.md"].phases] == [(1, 3), (0, 1), (0, 2)]
    assert [(work.lane, needs(work), work.gates, work.port, work.model) for work in read.work] == [
        ("loans", "", (), 4100, "opus"),
        ("loans", "1 2", (), 4100, None),
        ("desk", "1", ("User: label printer",), 4101, "sonnet"),
    ]
