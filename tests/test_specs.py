import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.specs import SPECS, published

ROOT = Path(__file__).parent.parent


def make(target, specs):
    """With `false` as MAKE, nothing is installed or tested even if the check is passed over."""
    argv = ["make", target, f"PYTHON={sys.executable}", f"LANEHERD_TEST_SPECS={specs}", "MAKE=false"]
    return subprocess.run(argv, cwd=ROOT, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)


def test_make_test_real_first_names_each_missing_schema_with_its_origin_and_its_tests(tmp_path):
    present, *absent = SPECS
    (tmp_path / present).write_text("{}")
    done = make("test-real", tmp_path)
    assert done.returncode != 0 and done.stderr.startswith(f"Published schemas are missing from {tmp_path} ")
    assert all(text in done.stderr for name in absent for text in (name, *SPECS[name])) and present not in done.stderr


def test_with_all_schemas_the_check_says_nothing(tmp_path):
    for name in SPECS:
        (tmp_path / name).write_text("{}")
    done = make("specs", tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_test_that_is_run_by_hand_fails_without_its_schema(monkeypatch):
    monkeypatch.delenv("LANEHERD_TEST_SPECS", raising=False)
    with pytest.raises(FileNotFoundError, match=r"(?s)not set.*herdr api schema"):
        published("herdr-api.schema.json")
