import itertools
import random

import pytest

from laneherd.core.scheduling.writes import BadPattern, check_pattern, outside, overlap


@pytest.mark.parametrize(
    ("pattern", "covered", "not_covered"),
    [
        *((p, "lib/pay/a/b.py", "lib/payroll/b.py") for p in ("lib/pay", "lib/pay/", "./lib/pay", "/lib/pay/**")),
        *((p, "lib/pay/a/b.py", "x/lib/pay/b.py") for p in ("lib/pay/*", "lib\\pay\\", "lib/pay/...", "lib")),
        ("README.md", "README.md", "docs/README.md"),
        ("*.md", "docs/deep/a.md", "a.mdx"),
        ("./*.md", "a.md", "docs/a.md"),
        ("docs/*.md", "docs/a.md", "docs/deep/a.md"),
        ("src/**/*.ts", "src/a.ts", "src/a.tsx"),
        ("src/{a,b/{c,d}}/", "src/b/d/x", "src/b/x"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/i/page.tsx"),
        ("app/[[...slug]]/", "app/[[...slug]]/page.tsx", "app/s/page.tsx"),
        ("app/\\[id\\]/*.tsx", "app/[id]/page.tsx", "app/d/page.tsx"),
        ("app/(shop)/", "app/(shop)/a.tsx", "app/shop/a.tsx"),
        ("src/*.[jt]s", "src/a.ts", "src/a.cs"),
        ("v[z-a]", "v[z-a]", "vz"),
        ("vendor/chart.js", "vendor/chart.js/index.js", "vendor/chart.jsx"),
        ("#notes/a b.txt", "#notes/a b.txt", "notes/a b.txt"),
        ("!secret/", "a", "secret/a"),
    ],
)
def test_a_pattern_covers_what_it_names_and_no_more(pattern, covered, not_covered):
    assert outside([covered, not_covered], [pattern]) == [not_covered]


@pytest.mark.parametrize("writes", [[], ["."], ["./"], ["**"], ["*"]])
def test_an_empty_or_total_set_covers_everything(writes):
    assert outside(["a", ".b/c.md"], writes) == []


def test_an_exclusion_takes_back_part_of_a_directory():
    assert outside(["src/a.py", "src/gen/b.py"], ["src/", "!src/gen/"]) == ["src/gen/b.py"]


@pytest.mark.parametrize(
    ("a", "b", "collide"),
    [
        ("src/", "src/a/b.py", True),
        ("src/a", "./src/a/", True),
        ("src/**/*.ts", "src/ui/", True),
        ("*.md", "src/", True),
        ("src/a*.py", "src/*b.py", True),
        ("src/{a,b}/", "src/{b,c}/", True),
        ("app/*/page.tsx", "app/[id]/", True),
        ("vendor/chart.js", "*.md", True),
        ("src/a/", "src/ab/", False),
        ("docs/*.md", "docs/*.png", False),
        ("*.md", "*.png", False),
        ("*.md", "src/main.py", False),
        ("docs/*.md", "docs/api/", False),
        ("app/[id]/", "app/[slug]/", False),
        ("src/{a,b}/", "src/c/", False),
    ],
)
def test_sets_overlap_when_a_file_can_be_in_both(a, b, collide):
    assert (overlap(["other/x.py", a], [b]), overlap([b], [a])) == ((a, b) if collide else (None, None))


def test_an_empty_set_overlaps_nothing():
    assert (overlap([], ["**"]), overlap(["**"], [])) == (None, None)


def test_overlap_never_misses_a_file_that_both_sets_cover():
    rng = random.Random(2)
    names = ["a", "b", "ab", "a.md", "b.py", "[a]"]
    paths = ["/".join(parts) for depth in (1, 2, 3) for parts in itertools.product(names, repeat=depth)]
    parts = [*names, "*", "**", "a*", "*b", "?", "*.md", "{a,b}", "a[ab]"]
    patterns = {"/".join(rng.choices(parts, k=rng.randint(1, 3))) + rng.choice(["", "", "/"]) for _ in range(200)}
    covered = {pattern: set(paths) - set(outside(paths, [pattern])) for pattern in sorted(patterns)}
    colliding = [(a, b) for a, b in itertools.combinations(covered, 2) if covered[a] & covered[b]]
    assert len(colliding) > 1000
    assert [(a, b) for a, b in colliding if overlap([a], [b]) is None] == []


@pytest.mark.parametrize("pattern", ["../x", "{a,b}" * 9, "a" * 501, "*a" * 7])
def test_a_pattern_outside_the_repository_or_past_a_bound_is_refused(pattern):
    with pytest.raises(BadPattern):
        check_pattern(pattern)
