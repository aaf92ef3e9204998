from pathlib import Path

import pytest

pytest_plugins = ["tests.servers"]

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real footage and scoring tools that may lie beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED
