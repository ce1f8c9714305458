import pytest


@pytest.fixture(scope="session")
def htk(shared):
    """Other people's HTK models, and HTK's own answers."""
    return shared / "htk"
