"""Markdown from outside, and long text."""

from laneherd.ui.web.folding import MAX_LENGTH, folded
from laneherd.ui.web.markdown import inline_markdown, markdown
from support.browser import HOSTILE, Page


def test_markdown_is_rendered_and_neither_fetches_nor_runs_nor_passes_for_the_page():
    text = f"""# Approved

{HOSTILE} <div class="banner done">**ok**</div> ![pixel](http://example.com/p.png) [here](/board/runs/1)
[https://github.com](https://github.com@example.com/x) [data](data:text/html,x) &#x202e; __init__.py

[hidden]: http://example.com/note

| a |
|:-:|
| b |

```banner done
code
```
"""
    page = Page(markdown(text))
    assert {tag for tag, _ in page.tags} == {*"p strong a br table thead tbody tr th td pre code".split()}  # noqa: SIM905
    assert [attrs for tag, attrs in page.tags if attrs and tag != "a"] == [{"class": "title"}]
    assert [attrs["data-host"] for tag, attrs in page.tags if tag == "a"] == ["example.com", "example.com"]
    assert ("\u202e" in page.text, "__init__.py" in page.text, "[hidden]:" in page.text) == (False, True, True)


def test_a_title_has_code_and_no_link():
    assert inline_markdown("## `a` [b](http://c.d/e) # 1") == '<code class="span">a</code> b (c.d) # 1'


def test_long_text_is_folded_in_the_middle_and_any_cut_is_counted():
    assert folded("a\nb").middle == ()
    lines = [f"line {n}" for n in range(100)]
    parts = folded("\n".join(lines))
    assert ("\n".join([parts.head, *parts.middle, parts.tail]).split("\n"), parts.lines) == (lines, 82)
    parts = folded("x" * 2 * MAX_LENGTH + "the cause")
    assert (parts.tail[-9:], len(parts.middle), parts.left_out) == ("the cause", 2, MAX_LENGTH + 9)


def test_a_fold_through_a_code_block_leaves_it_code():
    parts = folded("```\n" + "*code*\n" * 50 + "```\n*words*", True)
    assert markdown(parts.tail).endswith("*code*\n</code></pre>\n<p><em>words</em></p>\n")
