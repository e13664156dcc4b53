import pytest

from laneherd.core.agents.job_output import as_shown, last_progress


@pytest.mark.parametrize(
    ("output", "progress"),
    [
        ("1/10\n2/10\nsaving\n", (2, 10)),
        ("\r 10%|#   | 5/50 [00:05<00:45, 1.0it/s]\r 12%|#   | 6/50 [00:06<00:44, 1.0it/s]", (6, 50)),
        ("10/12 00:30<00:06", (10, 12)),
        ("\x1b[32m[03/12]\x1b[0m Linking", (3, 12)),
        ("\x1b[1m7\x1b[0m/9", (7, 9)),
        ("step=0/8", (0, 8)),
        ("Epoch 2/5: batch 30 / 40.", (30, 40)),
        ("copying...1,200/5,000, please wait", (1200, 5000)),
        ("4/9 ETA 10/12", (4, 9)),
        ("4/9 eta: 00:12/05:00", (4, 9)),
        ("beta 4/9", (4, 9)),
        ("4/9\n10/12/2030 wrote runs/1/2", (4, 9)),
    ],
)
def test_progress_is_the_last_count_in_the_output(output, progress):
    assert last_progress(output) == progress


@pytest.mark.parametrize(
    "output",
    [
        "2030/10/12",
        "01/02/30",
        "10/12 14:05:01 INFO ready",
        "out/3/10",
        "3/10/out",
        "./3/10",
        "3/10.log",
        "shard-3/10",
        "10.0.0.0/24",
        "1.5/3.0 MB",
        "HTTP/1.1",
        "24/7",
        "0/0",
        "1/" + "9" * 5000,
    ],
    ids=lambda output: output[:20],
)
def test_dates_paths_and_other_fractions_are_no_progress(output):
    assert last_progress(output) is None


def test_a_redrawn_line_is_shown_in_its_last_form():
    assert as_shown("one\r\n\r1/2\r\x1b[K2/2\r\nend\n") == "one\n2/2\nend"
