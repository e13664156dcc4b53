from laneherd.adapters.project.kit.plugins import HerdrPlugin
from support.agents.herdr import FakeHerdr
from support.project import clean_environment


def test_the_manifest_and_the_commands_that_link_it_fit_herdr_s_schema(tmp_path):
    with FakeHerdr(tmp_path / "herdr", clean_environment(tmp_path / "user")) as herdr:
        (plugin := HerdrPlugin(herdr.env)).install()
        assert plugin.status() == "enabled"
        plugin.remove()
        linked = herdr.noted("success_response")[0]["result"]["plugin"]
    assert [each["id"] for each in (*linked["panes"], *linked["actions"])] == ["plans", "plans"]
