"""The built-in pipelines and source recipes."""

from collections.abc import Mapping

from ...adapters.project.checkout import BUILT_IN_PIPELINES
from ...adapters.project.files import yaml_stems
from ...core.documents.yaml_file import read_yaml
from ...core.pipelines.inputs import Input
from ...core.pipelines.pipeline import Pipeline
from ...sources.files import recipes
from .markdown import names, table


def pipelines_table() -> str:
    rows: list[list[str]] = []
    for name in yaml_stems(BUILT_IN_PIPELINES):
        pipeline = read_yaml((BUILT_IN_PIPELINES / f"{name}.yaml").read_text("utf-8"), name).read(Pipeline)
        first_sentence = (pipeline.description or "").partition(". ")[0].removesuffix(".")
        rows.append([f"`{name}`", first_sentence, names(pipeline.inputs)])
    return table(["Pipeline", "Does", "Inputs"], rows)


def sources_table() -> str:
    def cells(inputs: Mapping[str, Input]) -> list[str]:
        return [names(key for key, each in inputs.items() if each.required == needed) for needed in (True, False)]

    rows = [[f"`{name}`", *cells(recipe().inputs)] for name, recipe in recipes().items()]
    return table(["Recipe", "Needs", "Also takes"], rows)
