import os
import re

import pytest

from laneherd.adapters.system.home import Home
from support.engine import LANEHERD
from support.guide import GUIDES, Reader
from support.prefect_database import seed
from support.project import SCANNER_CACHE


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_works_as_it_is_written(guide, tmp_path):
    """With a head start on the engine's first start. test_install.py gives none."""
    markdown, reader = guide.read_text("utf-8"), Reader(tmp_path, LANEHERD, os.environ["LANEHERD_TEST_GITEA"])
    seed(Home(reader.home / re.search(r"LANEHERD_HOME=~/(\S+)", markdown)[1]))
    reader.env["KF_RULE_CACHE_DIR"] = SCANNER_CACHE
    reader.follow(markdown)
