import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[3] / "benchmarks/multiview.py"


@pytest.mark.parametrize(("options", "drones"), [("", 1), ("--shifts 20 45 --only cam0 cam4 cam5", 3)])
def test_a_real_flight_against_rtk_truth(shared, options, drones):
    output = subprocess.check_output([sys.executable, SCRIPT, shared / "data/multiview", *options.split()])
    details, figures = map(json.loads, output.splitlines())
    assert figures["median_m"] <= 0.25
    assert figures["p95_m"] <= 0.7
    assert figures["coverage"] >= 0.95
    assert figures["events"] == drones
    assert details["ghosts"] == 0
    assert details["error_m_covers"] >= 0.95
