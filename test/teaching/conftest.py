import shutil

import pytest
from household import household

from mgc_ros.memory.memory import Memory


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    return household(tmp_path_factory.mktemp("household") / "memory.db")


@pytest.fixture
def path(original, tmp_path):
    return shutil.copy(original, tmp_path / "memory.db")


@pytest.fixture
def memory(path):
    """The file, open for learning, as a node has it."""
    with Memory(path) as memory:
        yield memory
