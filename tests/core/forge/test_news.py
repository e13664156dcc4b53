import pytest

from laneherd.core.config.forge_sections import Watch
from laneherd.core.forge.news import Told, compare
from laneherd.core.forge.pulls import CheckRun, Preview, Pull, Remark

PULL = Pull(number=7, url="https://forge.test/7", branch="b", base="main", head="a" * 40)


def told_of(*states, **rules):
    told, texts = Told(), []
    for state in states:
        news, told = compare(told, PULL.model_copy(update=state), "search", Watch(**rules), "owner")
        texts.append([each.text for each in news])
    return texts


def remark(id, body, author="ann", **more):
    return Remark(**{"form": "comment", "writer": True} | more, id=id, body=body, author=author)


def test_feedback_is_grouped_by_author_and_form_with_the_first_line_that_says_something():
    first = [
        remark("1", "", form="review", verdict="commented"),
        remark("2", "<!-- id -->\n## Summary\n\nThe key\nmore", form="inline", path="a.ts", line=41),
        remark("3", "No test", form="inline", path="a.ts", line=88),
        remark("4", "Running", "bo"),
        remark("5", "", "bo", form="review", verdict="approved"),
    ]
    edited = [*first[:3], remark("4", "No issues.", "bo"), first[4]]
    assert told_of({"remarks": first}, {"remarks": []}, {"remarks": edited}) == [
        [
            'feedback #7 (search) ann inline · 2 new\na.ts:41 "The key …"\na.ts:88 "No test"',
            'feedback #7 (search) bo comment · 1 new\n"Running"',
            "feedback #7 (search) bo review approved · 1 new",
        ],
        [],
        ['feedback #7 (search) bo comment edited · 1 new\n"No issues."'],
    ]
    assert told_of({"remarks": first}, feedback=False) == [[]]


def test_a_forge_that_has_not_made_up_its_mind_neither_starts_nor_ends_a_conflict():
    told = told_of(*({"conflict": each} for each in (None, True, None, True, False, True)))
    assert [len(news) for news in told] == [0, 1, 0, 0, 0, 1]


def test_the_same_failure_on_a_new_head_is_news():
    red = {"checks": [CheckRun(name="test", result="red")]}
    assert [len(news) for news in told_of(red, red, red | {"head": "b"})] == [1, 0, 1]


@pytest.mark.parametrize(
    ("body", "url"),
    [
        ("[Visit](https://p.test/a?b=1).", "https://p.test/a?b=1"),
        ("| Ready | **https://p.test/** |", "https://p.test/"),
        ("See https://p.test.", "https://p.test"),
        ("http://p.test/", None),
        ("https://p.test/" + "x" * 200, None),
        ("https://p.test/\x1b", None),
        ("Building", None),
    ],
)
def test_a_bots_comment_gives_its_link_and_nothing_else(body, url):
    told = told_of({"remarks": [remark("1", body, "pages[bot]")]}, previews={"authors": "pages"})
    assert told == [[f"preview #7 (search) {url} · aaaaaaa"] if url else []]


def test_a_new_head_has_its_preview_only_once_the_bot_has_written_again():
    def state(head, updated):
        return {"head": head, "remarks": [remark("1", "https://p.test/", "pages", updated=updated)]}

    told = told_of(state("a", "1"), state("a", "2"), state("b", "2"), state("b", "3"), previews={"authors": "pages"})
    assert [len(news) for news in told] == [1, 0, 0, 1]


@pytest.mark.parametrize(("written", "kinds"), [("00:00:59", []), ("00:01:01", ["preview.new"])])
def test_a_comment_that_is_read_together_with_a_new_head_counts_if_it_followed_the_push(written, kinds):
    comment = remark("1", "https://p.test/", "pages", updated=f"1970-01-01T{written}Z 0123456789abcdef")
    pull, rules = PULL.model_copy(update={"remarks": [comment]}), Watch(previews={"authors": "pages"})
    news, _ = compare(Told(head="b" * 40), pull, "search", rules, "owner", pushed=60)
    assert [each.kind for each in news] == kinds


def test_a_deployment_counts_once_it_has_succeeded_outside_the_deploy_targets():
    def state(result):
        live = [Preview(environment=name, result="green", url="https://live.test") for name in ("Production", "stage")]
        return {"previews": [*live, Preview(environment="pr", result=result, url="https://p.test")]}

    rules = {"previews": {"deployments": True}, "deploy": {"environments": ["stage"]}}
    told = told_of(state("pending"), state("green"), state("green"), **rules)
    assert told == [[], ["preview #7 (search) https://p.test · aaaaaaa"], []]


@pytest.mark.parametrize("link", ["[Visit](https://p.test/)", "<https://p.test/>", "https://p.test/**"])
def test_a_loose_pattern_gives_the_link_without_its_markdown(link):
    rules = {"authors": "pages", "url_pattern": r"Preview: (\S+)"}
    told = told_of({"remarks": [remark("1", f"https://logs.test **Preview: {link}", "pages")]}, previews=rules)
    assert told == [["preview #7 (search) https://p.test/ · aaaaaaa"]]
