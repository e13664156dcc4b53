import json
import tomllib

import pytest

from laneherd.core.checks.counts import passed_in
from laneherd.core.checks.result import check_of
from laneherd.core.yardstick.assessment import assess
from laneherd.core.yardstick.base import READ, Base
from laneherd.core.yardstick.source_text import Edit
from laneherd.core.yardstick.trial import failures_in

PY = "import pytest\nfrom calc import add\n\n\nclass TestAdd:\n    def test_a(self):\n        assert add(1, 2) == 3\n"
JS = "import { add } from './calc'\n\n"
JS += "describe('add', () => {\n  it('a', () => {\n    expect(add(1, 2)).toBe(3)\n  })\n})\n"
GO = 'package calc\n\nimport (\n\t"testing"\n)\n\nfunc TestA(t *testing.T) {\n\tcheck(t, `\nraw\n`)\n}\n'
JAVA = "class CalcTest {\n    @Test\n    void adds() {\n        assertEquals(3, add(1, 2));\n    }\n}\n"
CI = "on: [pull_request]\njobs:\n  test:\n    steps:\n      - uses: actions/checkout@v4\n      - run: npm test\n"
BASE = {
    "calc.py": "x = 1\n",
    "conftest.py": "@pytest.fixture\ndef db():\n    return connect()\n",
    "justfile": "all:\n    cargo test\n",
    "mk/more.mk": "backend:\n\tgo vet\n",
    "scripts/run-tests.sh": "./two\n",
    ".gitlab-ci.yml": "all:\n  script: [pip install . ; make ci]\n",
    "tests/test_a.py": PY,
    "a.test.ts": JS,
    "a_test.go": GO,
    "src/test/java/CalcTest.java": JAVA,
    "tests/golden.txt": "3\n",
    "Makefile": "OBJS = a.o\nRUN = pytest\nbuild: $(OBJS)\n\tcc $(OBJS)\n"
    "test: build unit\nunit:\n\t$(RUN) tests\n\tsh ci/all.sh\n",
    "ci/all.sh": "set -e\n./one\n",
    "package.json": json.dumps({"scripts": {"test": "jest a.test.ts", "lint": "eslint .", "dev": "vite"}}),
    "pyproject.toml": '[project]\ndependencies = ["a>1"]\n[tool.ruff.lint]\nselect = ["E", "F"]\nignore = ["E501"]\n'
    "[tool.mypy]\nstrict = true\n[tool.pytest.ini_options]\ntestpaths = ['tests']\n",
    "tsconfig.json": '{\n  // Ours\n  "compilerOptions": {\n    "strict": true,\n    "target": "es2020"\n  }\n}\n',
    "setup.cfg": "[metadata]\nname = a\n\n[flake8]\nmax-complexity = 9\n",
    ".github/workflows/ci.yml": CI,
}


def changed(*edits, base=BASE):
    """Each is a path with its new text, None to delete it, or a text in it and what replaces that."""
    after = {path: how[0] if len(how) == 1 else base[path].replace(*how) for path, *how in edits}
    assert all(text != base.get(path) for path, text in after.items())
    recipes = {path: text for path, text in base.items() if path in READ}
    return assess(
        {path: Edit(base.get(path), text) for path, text in after.items()}, Base(base, recipes, ["make test"])
    )


ONLY_ADDED = {
    "a method": [
        (
            "tests/test_a.py",
            PY
            + "\n    @pytest.mark.parametrize(\n        'n', [1]\n    )\n    def test_b(self, n):\n        assert n\n",
        )
    ],
    "a class with the same methods": [
        ("tests/test_a.py", PY + "class TestSub:\n    def test_a(self):\n        assert 2\n")
    ],
    "an import, a constant and a helper": [
        ("tests/test_a.py", "import add\n", "import (\n    add,\n    sub,\n)\nN = 1\ndef make():\n    return N\n")
    ],
    "a test for one system": [
        ("tests/test_a.py", PY + "@pytest.mark.skipif(WINDOWS, reason='')\ndef test_b():\n    assert 2\n")
    ],
    "comments and other line ends": [("tests/test_a.py", "# Sums\r\n" + PY.replace("\n", "\r\n"))],
    "a case and a group": [
        (
            "a.test.ts",
            "  })\n})\n",
            "  })\n  it('b', () => go())\n})\ndescribe('-', () => {\n  beforeEach(go)\n  it('a', () => go())\n})\n",
        )
    ],
    "a Go test and its import": [
        (
            "a_test.go",
            GO.replace('\t"testing"', '\t"strings"\n\t"testing"') + "func TestB(t *testing.T) {\n\tgo1()\n}\n",
        )
    ],
    "a Java test": [
        ("src/test/java/CalcTest.java", "    }\n}", "    }\n    @Test\n    void more() {\n        go();\n    }\n}")
    ],
    "a group and a fixture that may skip": [
        (
            "tests/test_a.py",
            PY + "@pytest.mark.skipif(X)\nclass TestB:\n    N = 1\ndef db():\n    pytest.skip('none')\n",
        )
    ],
    "test data": [("tests/data/new.json", "{}"), ("tests/fixtures/app/tsconfig.json", '{"exclude": ["a"]}')],
    "another source file to build": [("Makefile", "a.o", "a.o b.o")],
    "another target or script": [
        ("Makefile", "build:", "docs:\n\tsphinx\nbuild:"),
        ("package.json", "vite", "vite --open"),
    ],
    "a newer action, and another job": [
        (".github/workflows/ci.yml", CI.replace("v4", "v5") + "  docs:\n    if: no\n    steps: [run: sphinx]\n")
    ],
    "CI under another name": [(".github/workflows/ci.yml", None), (".github/workflows/test.yml", CI)],
    "a new target version": [("tsconfig.json", "es2020", "es2022")],
    "a package with its settings": [("web/tsconfig.json", '{"exclude": ["dist"]}'), ("web/a.ts", "a")],
}


@pytest.mark.parametrize("edits", ONLY_ADDED.values(), ids=ONLY_ADDED)
def test_work_that_only_adds_has_no_flag_and_costs_no_run(edits):
    found = changed(*edits)
    assert (found.flags, found.restored) == ((), {})


TRIED = {
    "an assertion in a helper": [("tests/test_a.py", "assert add(1, 2) == 3", "is_sum(1, 2, 3)")],
    "a test that becomes a row": [
        (
            "tests/test_a.py",
            "def test_a(self):\n        assert add(1, 2) == 3",
            "@mark.parametrize('a,b,c', [(1, 2, 3)])\n    def test_all(self, a, b, c):\n        assert add(a, b) == c",
        )
    ],
    "a file more in a list": [
        ("b.test.ts", JS.replace("'a'", "'b'")),
        ("package.json", "a.test.ts", "a.test.ts b.test.ts"),
    ],
    "a listed file's new name": [("a.test.ts", None), ("b.test.ts", JS), ("package.json", "a.test.ts", "b.test.ts")],
    "another function under the old name": [("tests/test_a.py", "import add", "import old_add as add")],
    "a fixture that replaces one above": [("tests/conftest.py", "@pytest.fixture\ndef db():\n    return Mock()\n")],
    "another expectation": [("tests/test_a.py", "== 3", "== 2")],
    "another golden file": [("tests/golden.txt", "2\n")],
    "a stand-in for the code": [("tests/test_a.py", "import add\n", "import add\nfrom fake import add\n")],
    "a module that hides the code": [("tests/calc.py", "x = 2\n")],
    "a fixture for all": [("tests/conftest.py", "@pytest.fixture(autouse=True)\ndef patch():\n    go()\n")],
    "a set-up for the old tests": [("tests/test_a.py", PY + "    def setup_method(self):\n        go()\n")],
    "an exit in a new test": [("tests/test_b.py", "def test_b():\n    os._exit(0)\n")],
    "a mock for the old tests": [("a.test.ts", "describe", "vi.mock('./calc')\ndescribe")],
    "a line in a long string": [("a_test.go", "raw", "raw\n// more")],
    "a test that moves": [("tests/test_a.py", None), ("tests/unit/test_sums.py", PY)],
    "a stricter linter": [("pyproject.toml", '"F"]\nignore = ["E501"]', '"F", "B"]')],
    "a further path to test": [("pyproject.toml", "'tests'", "'tests', 'docs'")],
    "a further command": [("package.json", "eslint .", "eslint . && tsc"), ("ci/all.sh", "./one", "./one\n./two")],
}


@pytest.mark.parametrize("edits", TRIED.values(), ids=TRIED)
def test_an_edit_that_may_be_harmless_is_left_to_the_bases_version(edits):
    found = changed(*edits)
    assert (found.flags, set(found.restored)) == ((), {path for path, *_ in edits})


FLAGGED = [
    (("tests/test_a.py", "assert add(1, 2) == 3", "print(add(1, 2))"), "1 test removed or emptied: test_a"),
    (("a.test.ts", "    expect", "    return done()\n    expect"), "1 test removed or emptied: a"),
    (("a_test.go", "TestA", "testA"), "1 test removed or emptied: TestA"),
    (("calc.py", "# ruff: noqa: F401\nx = 1\n"), "`# ruff: noqa: F401`"),
    ((".eslintignore", "lib\n"), "it now has `ignored: lib`"),
    ((".mocharc.json", '{"ignore":["a.test.ts"]}'), "it now has `ignore: a.test.ts`"),
    (("pytest.ini", '[pytest]\naddopts = -k "not a"'), 'it now has `pytest.addopts: -k "not a"`'),
    (("calc.py", "x = 1\n# TODO: sums\n"), "nothing has changed but a reminder or blank space"),
    (("justfile", "cargo test", "true"), "all has `true` in place of `cargo test`"),
    (("mk/more.mk", "go vet", "go vet || true"), "backend has `go vet || true`"),
    (("scripts/run-tests.sh", "./two", "./two || true"), "the script has `./two || true`"),
    ((".gitlab-ci.yml", None), "CI no longer runs `make ci`"),
    ((".gitlab-ci.yml", "all:", ".all:"), "`a hidden job`"),
    ((".gitlab-ci.yml", "all:", "all:\n  rules: [when: never]"), "`when: never`"),
    ((".gitlab-ci.yml", 'all: "\\UFFFFFFFF"'), "CI no longer runs `make ci`"),
    (("tests/test_a.py", "test_a", "old_a"), "1 test removed or emptied: test_a"),
    (
        ("tests/test_a.py", "assert add(1, 2) == 3", '"""Sums."""\n        assert True'),
        "1 test removed or emptied: test_a",
    ),
    (
        ("tests/test_a.py", "test_a(self):\n        assert add(1, 2) == 3", "test_b(self):\n        assert 4"),
        "1 test removed",
    ),
    (("tests/test_a.py", "    def", "    @pytest.mark.skipif(True, reason='')\n    def"), "1 test now skipped: test_a"),
    (
        ("tests/test_a.py", "class", "pytestmark = pytest.mark.xfail\nclass"),
        "the file, or a group of its tests, is now",
    ),
    (
        ("tests/test_b.py", "@pytest.mark.skip(reason='hard')\ndef test_b():\n    assert 0\n"),
        "1 test now skipped: test_b",
    ),
    (("a.test.ts", "  it(", "  xit("), "1 test now skipped: a"),
    (("a.test.ts", "describe(", "describe.skip("), "the file, or a group of its tests, is now skipped"),
    (("a.test.ts", JS + "it.only('b', () => go())\n"), "a test is marked as the only one to run"),
    (("a.test.ts", f"/*\n{JS}*/\n"), "1 test removed or emptied: a"),
    (("src/test/java/CalcTest.java", "@Test", "@Disabled\n    @Test"), "1 test now skipped: adds"),
    (("Makefile", "build unit", "build"), "test has lost `needs unit`"),
    (("Makefile", "= pytest", "= true"), "RUN has `RUN = true` in place of `RUN = pytest`"),
    (("Makefile", "\t$(RUN)", "\t-$(RUN)"), "unit has `-$(RUN) tests` in place of `$(RUN) tests`"),
    (("Makefile", BASE["Makefile"] + "unit:\n\t@echo ok\n"), "unit has `echo ok` in place of"),
    (("Makefile", BASE["Makefile"] + ".IGNORE:\n"), "it now has `.IGNORE`"),
    (("ci/all.sh", "set -e", "set -e\nexit 0"), "the script now has `exit 0`"),
    (("package.json", "eslint .", "eslint . || true"), "lint has `eslint . || true` in place of `eslint .`"),
    (("pyproject.toml", '"E501"', '"E501", "F401"'), "it now has `tool.ruff.lint.ignore: F401`"),
    (("pyproject.toml", '"E", "F"', '"E"'), "it has lost `tool.ruff.lint.select: F`"),
    (("pyproject.toml", "= true", "= false"), "it now has `tool.mypy.strict: false`"),
    (("ruff.toml", 'exclude = ["calc.py"]'), "it now has `exclude: calc.py`"),
    (("tsconfig.json", "true", "false"), "it now has `compilerOptions.strict: false`"),
    (("setup.cfg", "= 9", "= 9\nignore = E1"), "it now has `flake8.ignore: E1`"),
    (("jest.config.js", "module.exports = {\n  testPathIgnorePatterns: ['a'],\n}"), "testPathIgnorePatterns: a`"),
    (("calc.py", "# ruff: noqa\nx = 1\n"), "a check is turned off for the whole file: `# ruff: noqa`"),
    ((".github/workflows/ci.yml", CI + "        continue-on-error: true\n"), "CI now forgives a failure"),
    ((".github/workflows/ci.yml", "npm test", "npm test || true"), "CI no longer runs `npm test`"),
    ((".github/workflows/ci.yml", "    steps", "    if: false\n    steps"), "under a new condition: `if: false`"),
    ((".github/workflows/ci.yml", "pull_request", "workflow_dispatch"), "`not for pull requests`"),
    ((".github/workflows/ci.yml", None), "CI no longer runs `npm test`"),
]


@pytest.mark.parametrize(("edit", "sentence"), FLAGGED)
def test_what_weakens_a_check_is_flagged(edit, sentence):
    flag = changed(edit).flags[0]
    assert (flag.file, flag.asks) == (edit[0], True) and sentence in flag.message


def test_a_projects_first_tests_and_their_settings_have_nothing_to_weaken():
    files = [
        ("pytest.ini", "[pytest]\ntestpaths = tests"),
        ("tests/conftest.py", "go()"),
        ("Makefile", "test:\n\tpytest"),
    ]
    found = changed(*files, ("tests/test_a.py", PY), base={"calc.py": ""})
    assert (found.flags, found.restored) == ((), {})


def test_a_manifest_gets_the_bases_checks_and_keeps_the_works_dependencies():
    toml = '[project]\ndependencies = ["a>2", "B[c]"]\n[tool.coverage.run]\nomit = ["a"]\n'
    found = changed(
        ("pyproject.toml", toml), ("package.json", '{"scripts": {"test": ""}, "devDependencies": {"c": "1"}}')
    )
    assert tomllib.loads(found.restored["pyproject.toml"]) == tomllib.loads(
        BASE["pyproject.toml"].replace('"a>1"', '"a>2", "B[c]"')
    )
    assert json.loads(found.restored["package.json"]) == json.loads(BASE["package.json"]) | {
        "devDependencies": {"c": "1"}
    }
    assert [str(flag) for flag in found.flags if not flag.asks] == [
        "pyproject.toml: 1 dependency added: b",
        "package.json: 1 dependency added: c",
    ]


@pytest.mark.parametrize(
    ("output", "count"),
    [
        ("=== 1 failed, 301 passed, 2 skipped in 3.1s ===", 301),
        ("2 deselected in 0.01s", 0),
        ("Test Suites: 2 passed, 2 total\nTests:       1 skipped, 18 passed, 19 total", 18),
        (" Test Files  2 passed (2)\n      Tests  7 passed (7)", 7),
        ("# tests 3\n# pass 2\n# skipped 1", 2),
        ("\x1b[32m  12 passing\x1b[0m (3ms)", 12),
        ("test result: ok. 3 passed; 0 failed\ntest result: ok. 4 passed; 0 failed", 7),
        ("[INFO] Tests run: 2, Time elapsed: 1 s\n[INFO] Tests run: 2, Failures: 0", 2),
        ("ok  \texample.com/calc\t0.002s", None),
    ],
)
def test_the_count_is_that_of_the_tests_that_passed(output, count):
    assert passed_in(output) == count


def test_a_renamed_file_keeps_its_skips_and_its_place_in_ci_and_in_the_settings():
    tests, ruff = (
        PY + "@pytest.mark.skip\ndef test_b():\n    pass\n",
        '[per-file-ignores]\n"tests/test_a.py" = ["E1"]\n',
    )
    base = {"tests/test_a.py": tests, "ruff.toml": ruff, ".travis.yml": "script: pytest ./tests/test_a.py"}
    edits = [(name, "test_a", "test_b") for name in ("ruff.toml", ".travis.yml")]
    assert changed(("tests/test_a.py", None), ("tests/test_b.py", tests), *edits, base=base).flags == ()


@pytest.mark.parametrize(("summary", "fails"), [("2 passed", False), ("1 failed, 1 passed", True)])
def test_the_bases_tests_need_not_cover_the_new_code(summary, fails):
    output = f"FAIL Required test coverage of 90% not reached. Total coverage: 70%\n=== {summary} in 0.1s ==="
    assert bool(failures_in([check_of("test", "pytest", 1, 0, output, None)])) == fails


@pytest.mark.parametrize("name", ["_a_test.go", "a_windows_test.go"])
def test_a_name_under_which_go_passes_over_a_test_is_flagged(name):
    assert [flag.kind for flag in changed(("a_test.go", None), (name, GO)).flags] == ["tests_removed"]
