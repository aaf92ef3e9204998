import subprocess
import sys
import venv
from pathlib import Path

from tests.runs import alerts_among, whole_events

CHECKOUT = Path(__file__).parents[1]


def test_a_wheel_runs_the_demo_outside_the_checkout_without_torch(tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    run(sys.executable, "-m", "build", "--outdir", "dist", CHECKOUT)  # the wheel is made from the sdist
    [wheel] = tmp_path.glob("dist/*.whl")
    venv.create(tmp_path / "env")
    pip = [sys.executable, "-m", "pip", "--python", "env/bin/python", "--disable-pip-version-check"]
    run(*pip, "install", "--no-compile", wheel)

    assert "torch" not in run(*pip, "list")
    assert "report.html" in run("env/bin/lowsky", "demo")
    assert [alert["label"] for alert in alerts_among(whole_events(tmp_path / "out" / "demo"))] == ["drone"]
