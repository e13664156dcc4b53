import pytest

from support.project import Project, clean_environment


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Its lanes are sandboxed, and its owner has a home directory that no other test shares."""
    monkeypatch.setenv("LANEHERD_TEST_SANDBOX", "1")
    project = Project(tmp_path, clean_environment(tmp_path / "user"))
    yield project
    project.release()
