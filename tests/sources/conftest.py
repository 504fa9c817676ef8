import pytest


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file whose name says nothing of its format."""

    def save(content):
        path = tmp_path / "log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
