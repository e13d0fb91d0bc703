import pytest

from roomprint.store import Store


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "data ü?%") as opened:
        yield opened


@pytest.fixture
def site(store):
    return store.add_site("home")
