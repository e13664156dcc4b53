import pytest
from pydantic import ValidationError

from laneherd.core.config.screenshots_section import ScreenshotSettings
from laneherd.core.inbox.screenshots import Screenshots, Shot, Side


def shot(digest="a", **more):
    return Shot(picture=f"/{digest}.png", digest=digest, **more)


def compared(before, after):
    return Screenshots(views=(("/", 1280),), before=Side(shots=(before,)), after=Side(shots=(after,)))


@pytest.mark.parametrize(
    ("before", "after", "line"),
    [
        (shot(), shot(), "looks the same"),
        (shot(), shot("b"), "differs"),
        (shot(status=404), shot("b"), "is new"),
        (shot(), shot("b", status=404), "could not be compared (after: HTTP 404)"),
        (shot(status=500), shot(status=500), "could not be compared (HTTP 500)"),
        (shot(is_blank=True), shot(is_blank=True), "could not be compared (a blank page)"),
        (Shot(fault="it hung"), Shot(fault="it hung"), "could not be compared (it hung)"),
        (Shot(), shot(errors=("x",)), "could not be compared (before: no screenshot; 1 console error)"),
        (shot(led_to="/login"), shot(led_to="/login"), "is inconclusive (leads to /login)"),
        (shot(is_cut=True), shot(is_cut=True), "is inconclusive (cut off at 5,000 px)"),
        (shot(), shot(is_busy=True), "is inconclusive (after: still loading or moving)"),
    ],
)
def test_only_two_pages_that_have_loaded_look_the_same_and_what_limits_that_is_said(before, after, line):
    assert compared(before, after).details.split("\n")[1] == f"  / {line}"


def test_the_summary_alone_does_not_pass_a_page_that_was_not_seen_for_an_unchanged_one():
    side = Side(shots=(shot(), shot(led_to="/login"), shot(is_cut=True)))
    shown = Screenshots(views=(("/", 1280), ("/account", 1280), ("/long", 1280)), before=side, after=side)
    assert shown.headline == "Screenshots: 2 are inconclusive, 1 looks the same."


def test_an_error_that_has_only_moved_is_not_new():
    before = shot(errors=("No key at /App.jsx?t=17:4:9", "status of 404: /a"))
    after = shot(errors=("No key at /App.jsx?t=18:31:9", "status of 500: /a"))
    [pair] = (shown := compared(before, after)).pairs
    assert (pair.new_errors, pair.old_errors) == (["status of 500: /a"], ["No key at /App.jsx?t=18:31:9"])
    assert shown.summary == "1 looks the same, 1 new console error"


def test_pages_are_paths_and_each_is_taken_once():
    assert ScreenshotSettings(pages=["/a", " a", 404], widths=390).views == [("/a", 390), ("/404", 390)]


@pytest.mark.parametrize("page", ["http://localhost:3000/", "//example.com", "localhost:3000/a", "", "/a\nb"])
def test_anything_but_a_path_is_refused(page):
    with pytest.raises(ValidationError, match="like /pricing"):
        ScreenshotSettings(pages=[page])
