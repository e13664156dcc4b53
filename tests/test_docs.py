import re
from pathlib import Path

import pytest

from laneherd.core.config import read_config
from laneherd.core.yaml_file import read_yaml
from laneherd.tasks.catalog import checked_pipeline

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    pytest.param(example, id=f"{page.name}-{number}")
    for page in PAGES
    for number, example in enumerate(re.findall(r"```yaml\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
]


@pytest.mark.parametrize("example", EXAMPLES)
def test_every_yaml_example_is_valid(example):
    document = read_yaml(example, "example")
    assert checked_pipeline(document).steps if "steps" in document.data else read_config({}, [document]).agents


def test_the_manual_shows_the_lane_pipeline_as_it_is():
    assert (ROOT / "recipes/pipelines/lane.yaml").read_text() in (ROOT / "docs/pipelines.md").read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        headings = re.findall(r"^#+ (.*)", (page.parent / (file or page.name)).read_text("utf-8"), re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]
