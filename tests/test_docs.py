import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from laneherd.adapters.project.checkout import Checkout
from laneherd.core.config.model import read_config
from laneherd.core.documents.yaml_file import read_yaml
from laneherd.core.sources.source_file import read_source
from laneherd.core.tickets.tracker_board import read_tracker_board
from laneherd.engine.projects.schemas import config_schema, pipeline_schema, source_schema, tracker_schema
from laneherd.engine.steps.catalog import known_steps
from laneherd.engine.steps.loading import load_definition
from laneherd.sources.files import recipes

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
EXAMPLES = {
    f"{page.relative_to(ROOT)}-{number}": example
    for page in PAGES
    for number, example in enumerate(re.findall(r"```yaml\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """Has each example with a `name` as a pipeline, so that the others can call it."""
    checkout = Checkout(tmp_path_factory.mktemp("examples"), {})
    checkout.pipelines.mkdir(parents=True)
    for example in EXAMPLES.values():
        if name := re.search(r"^name: ([\w-]+)", example, re.MULTILINE):
            (checkout.pipelines / f"{name[1]}.yaml").write_text(example, "utf-8")
    return checkout


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_every_yaml_example_is_valid_and_fits_the_schema(checkout, example):
    document = read_yaml(example, "example")
    if "steps" in document.data:
        (checkout.root / "example.yaml").write_text(example, "utf-8")
        load_definition(checkout, "example.yaml")
        Draft202012Validator(pipeline_schema(known_steps())).validate(document.data)
    elif {"recipe", "map"} & document.data.keys():
        read_source(document, "example", recipes())
        Draft202012Validator(source_schema()).validate(document.data)
    elif "tracker" in document.data:
        read_tracker_board(document, recipes())
        Draft202012Validator(tracker_schema()).validate(document.data)
    else:
        read_config({}, [document])
        Draft202012Validator(config_schema()).validate(document.data)


@pytest.mark.parametrize("recipe", sorted(ROOT.glob("recipes/pipelines/*")), ids=lambda recipe: recipe.name)
def test_every_built_in_pipeline_loads_and_fits_the_schema(recipe, tmp_path):
    assert load_definition(Checkout(tmp_path, {}), recipe.stem).definition.pipeline.name == recipe.stem
    Draft202012Validator(pipeline_schema(known_steps())).validate(read_yaml(recipe.read_text("utf-8"), "recipe").data)


def test_the_manual_shows_the_lane_pipeline_as_it_is():
    assert (ROOT / "recipes/pipelines/lane.yaml").read_text() in (ROOT / "docs/pipelines.md").read_text("utf-8")


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        text = (page.parent / (file or page.name)).read_text("utf-8", "replace")
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]


def test_the_readme_leads_to_the_list_of_pages_and_that_to_every_page():
    assert "](docs/README.md)" in (ROOT / "README.md").read_text("utf-8")
    listed = (DOCS / "README.md").read_text("utf-8")
    pages = {str(page.relative_to(DOCS)) for page in DOCS.rglob("*.md")} - {"README.md"}
    assert {page for page in pages if f"]({page})" not in listed} == set()


@pytest.mark.parametrize("page", ["docs/architecture.md", "CONTRIBUTING.md"])
def test_the_map_of_the_source_names_only_what_exists(page):
    folders = "ui|deployments|flows|tasks|engine|sources|adapters|journal|core|recipes|tests"
    named = set(re.findall(rf"`((?:{folders})/[\w/]*(?:\.py)?)`", (ROOT / page).read_text()))
    examples = re.compile("acme|drawing")
    assert named and [path for path in named if not ((ROOT / path).exists() or examples.search(path))] == []
