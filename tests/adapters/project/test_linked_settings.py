import pytest

from laneherd.adapters.project.linked_settings import linked_settings
from laneherd.core.config.model import Config
from laneherd.core.merge.approval_policy import asking_paths

CHANGED = ["conf", "conf.md", "real/[a].json", "real/b.json", "src/main.py"]


@pytest.mark.parametrize(
    ("links", "asking"),
    [
        ({}, []),
        ({".mcp.json": "real/[a].json"}, ["real/[a].json"]),
        ({".mcp.json": "conf/b.json", "conf": "real"}, ["conf", "real/b.json"]),
        ({".laneherd": "real"}, ["real/[a].json", "real/b.json"]),
        ({".laneherd/pipelines/lane.yaml": "../../real/b.json"}, ["real/b.json"]),
        ({".mcp.json": "../conf.md"}, []),
        ({".mcp.json": "conf", "conf": ".mcp.json"}, ["conf"]),
    ],
    ids=["none", "a file", "through a further link", "the folder", "inside the folder", "outside", "a loop"],
)
def test_a_change_to_what_a_setting_links_to_asks_as_one_to_the_setting_does(tmp_path, links, asking):
    (tmp_path / "real").mkdir()
    for link, target in links.items():
        (tmp_path / link).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / link).symlink_to(target)
    config = Config.model_validate({"agents": {"profiles": {"web": {"kind": "claude", "mcp_servers": ["web"]}}}})
    assert asking_paths(config, CHANGED, linked_settings(tmp_path)) == asking
