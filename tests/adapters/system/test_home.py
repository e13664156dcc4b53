import json

import pytest
from platformdirs.macos import MacOS
from platformdirs.unix import Unix

from laneherd.adapters.system.home import Endpoints, Home


@pytest.mark.parametrize(("platform", "directories"), [("linux", Unix), ("darwin", MacOS)])
@pytest.mark.parametrize("chosen", ["", "relative", "/srv/state"])
def test_the_default_home_is_the_platforms_state_directory(platform, directories, chosen, tmp_path, monkeypatch):
    monkeypatch.delenv("LANEHERD_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", chosen)
    monkeypatch.setattr("sys.platform", platform)
    assert Home.current().path == directories("laneherd").user_state_path.resolve()


def test_claimed_endpoints_are_read_back_and_so_are_those_stored_without_a_shared_server(tmp_path):
    home = Home(tmp_path)
    assert home.claim_endpoint("server_port", "https://prefect.example") == home.endpoints()
    assert home.claim_endpoint("engine_port") == home.endpoints()
    keys = json.loads((tmp_path / "endpoints.json").read_text())
    assert keys.pop("shared_server") is None
    (tmp_path / "endpoints.json").write_text(json.dumps(keys))
    assert home.endpoints() == Endpoints(**keys)
