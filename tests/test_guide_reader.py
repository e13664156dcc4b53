import pytest

from support.guide import Reader, Step

GUIDE = """
```sh
mkdir shop && cd shop && export WARE=hoe
```

```sh
echo "$WARE in $PWD"; sleep 600
```

```text
hoe in /home/you/shop
^C
```

```sh
echo sold
```

```text
sold
```

```sh
touch ~/tidied
```
"""


@pytest.mark.parametrize(
    ("shown", "output", "fits"),
    [
        ("merged as 0123abcd in 3 s\n", "merged as fedc9876 in 0.2 s\n", True),
        ("3 merged\n", "4 merged\n", False),
        ("request 1\n", "request 2\n", False),
        ("a\nc\n", "a\nb\nc\n", False),
        ("a\n", "a\nb\n", False),
        ("a\n…\nc…\n", "a\nb\ncd\n", True),
        ("…\nb\n…\na\n…\n", "a\nb\n", False),
        ("…\nb\n", "ab\n", False),
    ],
)
def test_only_what_varies_or_is_marked_as_left_out_may_differ(shown, output, fits):
    assert Step("", shown).fits(output) == fits


def test_racing_lanes_may_swap_and_may_not_be_missing():
    step = Step("", "a: request 1\n…\nb: request 2\n", is_racing=True)
    assert step.fits("b: request 1\na: request 2\n") and not step.fits("b: request 1\n")


def test_a_true_guide_is_followed_to_its_end(tmp_path):
    Reader(tmp_path).follow(GUIDE)
    assert (tmp_path / "you/tidied").exists()


@pytest.mark.parametrize(("drift", "fault"), [("echo lent", "the guide shows"), ("false; echo sold", "it has failed")])
def test_a_guide_that_drifts_fails_and_is_tidied_up(tmp_path, drift, fault):
    with pytest.raises(AssertionError, match=fault):
        Reader(tmp_path).follow(GUIDE.replace("echo sold", drift))
    assert (tmp_path / "you/tidied").exists()
