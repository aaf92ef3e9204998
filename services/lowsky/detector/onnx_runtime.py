"""Runs a bundle's network on the CPU."""

from pathlib import Path

from lowsky.core.bundle import ONNX
from lowsky.core.messages import Floats, Pixels
from lowsky.core.onnx import open_session


class OnnxRuntime:
    def __init__(self, bundle: Path) -> None:
        self._session = open_session(bundle / ONNX)

    def __call__(self, crops: Pixels, paths: Floats | None = None) -> Floats:
        inputs = {"pictures": crops} if paths is None else {"crops": crops, "paths": paths}
        answers: Floats = self._session.run(None, inputs)[0]
        return answers
