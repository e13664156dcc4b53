from contextlib import closing

import pytest

from laneherd.journal.db.database import Journal


@pytest.fixture
def place(tmp_path, journal_url):
    return journal_url or tmp_path / "journal?.db"


@pytest.fixture
def journal(place):
    with closing(Journal(place)) as journal:
        yield journal
