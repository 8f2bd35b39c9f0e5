import pytest


@pytest.fixture
def golden(tmp_path):
    return tmp_path / "golden"
