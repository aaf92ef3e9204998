"""What the benchmarks of the services share. Importing it moves the process to a loopback-only network."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
if not os.environ.get("LOWSKY_TESTS_ISOLATED"):
    os.execv(ROOT / "tests/isolated", ["isolated", sys.executable, *sys.argv])
os.environ["PATH"] += f"{os.pathsep}{ROOT / '.tools/bin'}"
sys.path.insert(0, str(ROOT))

from tests.camera import Camera  # noqa: E402
from tests.media import ffmpeg  # noqa: E402
from tests.runs import wait_until  # noqa: E402
from tests.system import faults  # noqa: E402
from tests.system.system import System, watching  # noqa: E402

__all__ = ["Camera", "System", "faults", "ffmpeg", "wait_until", "watching"]
