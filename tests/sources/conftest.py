import pytest

from laneherd.adapters.project.checkout import Checkout
from laneherd.core.documents.yaml_file import Document
from laneherd.core.sources.source_file import read_source
from laneherd.engine.sources.trial import try_source
from laneherd.sources.files import recipes
from support.trackers import TOKEN


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("laneherd.adapters.http.client.FIRST_WAIT", 0.001)


@pytest.fixture
def read(tmp_path, user_environment):
    """Reads a source once, and checks that its token shows nowhere."""

    async def secret(name):
        return {"TOKEN": TOKEN}.get(name)

    async def read(**keys):
        usual = {} if "recipe" in keys else {"map": {"id": "id", "updated_at": "id"}}
        filled = read_source(Document("source", usual | keys), "tickets", recipes())
        trial = await try_source(filled, Checkout(tmp_path, user_environment | {"GH_TOKEN": "a"}), secret, raw=True)
        assert "canary" not in trial.model_dump_json()
        return trial

    return read
