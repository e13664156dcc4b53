import json

import pytest

from laneherd.adapters.project.files import BUILT_IN_PIPELINES
from laneherd.core.checks.commands import for_a_check, for_a_lane, untested_packages
from laneherd.core.checks.file_rules import is_asked_for, private_terms, usual_output
from laneherd.core.checks.packages import Tree
from laneherd.core.checks.plan_rules import plan_rules
from laneherd.core.checks.reviews import ANSWER, MAX_DIFF, excerpt, findings_in, fingerprint, routed
from laneherd.core.checks.rules import Versions
from laneherd.core.config.model import read_config
from laneherd.core.documents.yaml_file import read_yaml
from laneherd.core.errors import Invalid
from support.project import board_text, plan_text

PLAIN = "# Shop\n\n## Phase 1: Cart\n- [ ] Add\n"
GATED = PLAIN + "\n**Review gate Phase 1:**\n\n- [ ] Tested\n"
BUILT = GATED.replace("[ ] Add", "[x] Add")
PARTS = "## Phase 2: B\n### Phase 2.1: C\n- [ ] c\n### Phase 2.2: D\n- [ ] d\n"
PAY = "\n## Phase 2: Pay\n- [ ] Charge\n"


def config(text="", **detected):
    return read_config(detected, [read_yaml(text, "config.yaml")])


def found(before, after, **how):
    rules = plan_rules({"x.md": Versions(before, (after,))}, {"PLAN.md": plan_text(3)}.get, **how)
    return [(rule.name, rule.state, each.line) for rule in rules for each in (*rule.faults, *rule.warnings)]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (None, PLAIN + PAY, []),
        (GATED, GATED + PAY, [("review gates", "failed", 10)]),
        (GATED, (GATED + PAY).replace("\n", "\r\n"), [("review gates", "failed", 10)]),
        (GATED, GATED + PAY + "\n**No review gate:** only text\n", []),
        (GATED, GATED + PAY + "\n**No review gate:**\n", [("review gates", "failed", 10)]),
        (GATED + PAY, GATED + PAY.replace("Pay", "Payment"), []),
        (GATED + PAY, GATED + PAY.replace("2", "3"), []),
        (GATED, GATED + PARTS + "### Review gate Phase 2\n- [ ] e", []),
        (PLAIN, PLAIN + "- [ ] Docs → P2 once it works\n" + PAY, [("deferred tasks", "failed", 5)]),
        (PLAIN, PLAIN + "- [ ] Docs → P2\n- [x] Moved -> P2 and back\n- [ ] Read `→ P2` as text\n" + PAY, []),
        (PLAIN + "- [ ] a → P2 b\n" + PAY, PLAIN + "- [ ] a → P2 b\n" + PAY + "\n", [("deferred tasks", "warned", 5)]),
        (PLAIN, PLAIN + "- [ ] Docs → P9\n", [("plans", "failed", 5)]),
        (BUILT, BUILT + "\n", [("deferred tasks", "warned", 8)]),
        (GATED, BUILT, []),
        (None, "# Notes\n\n- [ ] Milk → P2 now\n", []),
        (None, board_text(("a", "P1", ""), ("b", "P2", "P1 merged")), []),
        (None, board_text(("a", "", "")), [("board rows", "warned", 7)]),
        (None, board_text(("a", "P1", ""), ("b", "P7", "")), [("board rows", "failed", 8)]),
        (board_text(("b", "P7", "")), board_text(("b", " P7  ", ""), ("a", "P1", "")), [("board rows", "warned", 7)]),
    ],
)
def test_plans_and_boards(before, after, expected):
    assert found(before, after) == expected


def test_the_config_demands_or_waives_gates():
    assert found(None, PLAIN, review_gates=True) == [("review gates", "failed", 3)]
    assert found(GATED, GATED + PAY, review_gates=False) == []


@pytest.mark.parametrize(
    ("path", "output"),
    [
        ("dist/a.js", "dist"),
        ("web/node_modules/x/dist/a.js", "web/node_modules"),
        ("web/build/a.js", "web/build"),
        ("src/build/a.py", None),
        ("build", None),
        ("src/a.pyc", "src/a.pyc"),
        ("distance/a.py", None),
    ],
)
def test_usual_build_output(path, output):
    assert usual_output(path, "web".__eq__) == output


@pytest.mark.parametrize(
    "text",
    [
        "## Phase 1: A\r\n1) [x] a\r\n",
        "## 🚦 **LANES**\n| Lane | Plan |\n|-|-|\n| a | b |",
        "Spuren\r\n---\r\n| Lane | Plan |\r\n|-|-|\r\n| a | b |",
    ],
)
def test_the_quick_look_before_parsing_passes_over_no_plan_or_board(text):
    assert plan_rules({"x.md": Versions(None, (text,))}, {}.get)[0].plans == ["x.md"]


def test_markdown_that_cannot_be_a_plan_or_a_board_is_not_parsed(monkeypatch):
    monkeypatch.delattr("laneherd.core.documents.markdown._PARSER")
    assert plan_rules({"CHANGES.md": Versions(None, ("## Phase 1\n- [a](b) | more lanes\n- c\n",))}, str) == []


def test_a_writes_set_can_ask_for_a_directory_that_sounds_like_output():
    assert [is_asked_for("build", writes) for writes in (["build/"], ["**"], ["!build/"])] == [True, False, False]


def test_private_terms_are_found_in_what_is_added_and_never_repeated():
    files = {
        "old.md": Versions("Acme\n", ("new\r\nAcme\r\nan AcmeClient, Mu\u0308ller\r\n",)),
        "for-ACME/a.md": Versions(None, ("",)),
        "staged.md": Versions(None, ("clean", "a.b müller")),
        "dots.md": Versions(None, ("axb",)),
        "huge": None,
    }
    faults = private_terms(["acme", "Müller", "a.b"], files).faults
    assert [(each.file, each.line) for each in faults] == [
        ("for-***/a.md", 0),
        ("huge", 0),
        ("old.md", 3),
        ("staged.md", 1),
    ]


SCRIPTS = '{"scripts": {"test": "x", "lint": "y"}}'
MONOREPO = {
    "pnpm-lock.yaml": "",
    "apps/web/package.json": SCRIPTS,
    "apps/web/fixtures/a/package.json": SCRIPTS,
    "apps/bare/package.json": "{}",
    "my api/pyproject.toml": '"pytest"',
    "my api/uv.lock": "",
    "-x.js": "",
}
ROOT = {"lint": "root-lint", "test": "root-test"}
WEB = {"lint in apps/web": "cd ./apps/web && pnpm run lint", "test in apps/web": "cd ./apps/web && pnpm run test"}
API = {"test in my api": "cd './my api' && uv run pytest"}


def tree(exclude=()):
    return Tree(MONOREPO.__contains__, lambda path: MONOREPO.get(path, ""), exclude, MONOREPO)


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (["apps/web/src/a.ts", "PLAN.md"], WEB),
        (["apps/web/fixtures/a/b.js"], WEB),
        (["apps/web/a.ts", "pnpm-lock.yaml"], WEB | ROOT),
        (["my api/a.py"], API | {"lint": "root-lint"}),
        (["apps/bare/a.ts"], ROOT),
        (["PLAN.md"], ROOT),
    ],
)
def test_each_file_gets_its_packages_command_or_else_the_roots(changed, expected):
    assert {each.name: each.line for each in for_a_check(config(**ROOT), tree(), changed, ["PLAN.md"])} == expected


def test_a_lane_runs_the_roots_commands_and_the_packages_and_installs_those_with_a_lock_of_their_own():
    changed = ["apps/web/a.ts", "my api/a.py"]
    assert for_a_lane(config(**ROOT), tree(), changed) == [
        {"install in my api": "cd './my api' && uv sync --locked"},
        ROOT | WEB | API,
    ]
    assert for_a_lane(config(**ROOT), tree(["apps/*"]), changed)[1] == ROOT | API


def node(name, *needs):
    return json.dumps({"name": name, "scripts": {"test": "x"}, "dependencies": dict.fromkeys(needs, "*")})


LINKED = {
    "package-lock.json": "",
    "kit/package.json": node("@x/kit"),
    "ui/package.json": node("@x/ui", "@x/kit"),
    "app/package.json": node("@x/app", "@x/ui", "@x/app"),
    "rs/Cargo.lock": "",
    "rs/Cargo.toml": "[workspace]",
    "rs/a/Cargo.toml": "[package]\nname = 'my_a'",
    "rs/b/Cargo.toml": "[dependencies]\nmy_a.workspace = true",
    "go/go.mod": "module x.org/go",
    "svc/go.mod": "module x.org/svc\nrequire x.org/go v0.0.0",
    "c/Makefile": "test: ../go/api.h ../../outside",
}


@pytest.mark.parametrize(
    ("changed", "test", "expected"),
    [
        ("kit/a.js", None, "app kit ui"),
        ("app/a.js", None, "app"),
        ("kit/README.md", None, "kit"),
        ("go/a.go", None, "c go svc"),
        ("rs/a/lib.rs", None, "rs/a rs/b"),
        ("rs/Cargo.lock", None, "rs rs/a rs/b"),
        ("PLAN.md", None, ""),
        ("proto/a.proto", None, "app c go kit rs rs/a rs/b svc ui"),
        ("package-lock.json", "true", "app c kit ui"),
        ("kit/a.js", "npm test --workspaces", "kit"),
        ("kit/a.js", "cargo test --workspace", "app kit ui"),
    ],
)
def test_a_lane_tests_each_package_that_its_change_reaches(changed, test, expected):
    linked = Tree(LINKED.__contains__, lambda path: LINKED.get(path, ""), (), LINKED)
    _, checks = for_a_lane(config(test=test), linked, [changed])
    assert sorted(name.removeprefix("test in ") for name in checks if name != "test") == expected.split()


@pytest.mark.parametrize(
    ("files", "settings", "warns"),
    [
        ([], "commands: {test: npm test}", True),
        (["Makefile"], "commands: {test: npm test}", True),
        (["api/uv.lock"], "commands: {test: npm test}", False),
        (["pyproject.toml"], "commands: {test: pytest}", False),
        (["Makefile"], "commands: {test: make test}", False),
        ([], "commands: {test: npm test && pytest api/tests}", False),
        ([], "check: {checks: [{name: a, run: tox, paths: '*.py'}]}", False),
        ([], "check: {packages: {exclude: api/}}", False),
    ],
)
def test_a_changed_package_that_nothing_tests_is_named(files, settings, warns):
    there = {"package.json", "api/pyproject.toml", "docs/Makefile", *files}
    settings = config(settings)
    found = Tree(there.__contains__, lambda path: '"pytest"' * (path in there), settings.check.packages.exclude)
    rule = untested_packages(settings, found, ["api/a.py", "docs/a.rst"])
    assert [each.file for each in rule.warnings] == ["api"] * warns


def test_the_linter_gets_every_file_that_is_left_in_batches():
    settings, names = config("check: {lint_files: lint, lint_paths: '*.js'}"), [f"src/{n}.js" for n in range(5000)]
    commands = for_a_check(settings, Tree(lambda path: path != "gone.js", str), [*names, "gone.js", "a.md"])
    assert [name for each in commands if each.kind == "lint" for name in each.line.split()[1:]] == names
    assert len({each.name for each in commands}) == len(commands) > 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("checks: [{name: a, run: x}, {name: a, run: y}]", 'two checks are named "a"'),
        ("checks: [{name: a, run: ' '}]", "needs a command"),
        ("checks: [{name: a, run: 'x ${{ secrets.A }}'}]", "an expression inside a shell string"),
        ("packages: {in_lanes: true}", "config.yaml:2: .*delete in_lanes"),
        ("published: {terms: ['']}", "an empty term"),
        ("generated: [{paths: [], by: x}]", "at least one path"),
    ],
)
def test_a_faulty_section_is_refused(text, message):
    with pytest.raises(Invalid, match=message):
        config(f"check:\n  {text}")


def test_routes_to_one_name_make_one_reviewer():
    text = "check: {reviewers: [{name: a, paths: x/, why: X}, {name: b, paths: z/}, {name: a, paths: y/, why: Y}]}"
    [only] = routed(config(text).check.reviewers, ["x/1", "y/1", "w"])
    assert (only.name, only.why, only.files) == ("a", "X; Y", ["x/1", "y/1"])


def diff(path, body, at=1, index="1..2"):
    return f"diff --git a/{path} b/{path}\nindex {index}\n" + (f"@@ -{at} +{at} @@\n" if at else "") + body


def test_a_diff_that_has_only_moved_is_the_same():
    assert fingerprint(diff("a", " x\n+y\n")) == fingerprint(diff("a", " x\n+y\n", 9, "3..4"))
    assert len({fingerprint(diff("a", body)) for body in (" x\n+y\n", "+y\n x\n", " x\n+ y\n")}) == 3
    assert len({fingerprint(diff("a", "Binary files differ\n", 0, index)) for index in ("1..2", "1..3")}) == 2


def test_a_file_that_git_takes_for_binary_is_named():
    hidden = "diff --git a/a.sql b/a.sql\nBinary files a/a.sql and b/a.sql differ\n"
    assert excerpt(hidden + diff("b", "+Binary files differ\n"), ()).binary == ["a.sql"]


def test_a_huge_diff_is_bounded_and_names_what_is_left_out():
    shown = excerpt(diff("lock", "+x\n" * MAX_DIFF) + diff("small", "+small\n") + diff("mine", "+m\n" * 900), {"mine"})
    assert (len(shown.diff) <= MAX_DIFF, shown.left_out, "+small" in shown.diff) == (True, ["lock"], True)
    assert shown.diff.startswith("diff --git a/mine")


def test_a_blocking_finding_is_not_lost_among_minor_ones():
    answers = [{"file": "a", "severity": severity, "text": "t"} for severity in ["minor"] * 99 + ["blocking"]]
    assert findings_in("plan", {"findings": answers})[0].severity == "blocking"


def test_the_review_pipeline_asks_for_findings_as_a_lanes_reviewers_do():
    review = read_yaml((BUILT_IN_PIPELINES / "review.yaml").read_text(), "review.yaml").data
    assert review["steps"][1]["steps"][0]["with"]["schema"] == ANSWER
