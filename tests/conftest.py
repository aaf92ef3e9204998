from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from lowsky.core.logs import logger

pytest_plugins = ["tests.servers"]

# No result may depend on chance, or on how busy the machine is.
settings.register_profile(
    "steady", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("steady")

logger()  # set up now: after a test has captured logs, structlog would keep its own default of stdout

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real footage and scoring tools that may lie beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED
