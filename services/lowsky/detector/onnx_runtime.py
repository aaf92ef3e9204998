"""Runs a bundle's network on the CPU."""

import os
from pathlib import Path

from lowsky.core.bundle import ONNX
from lowsky.core.errors import LowskyError
from lowsky.core.messages import Floats, Pixels


class OnnxRuntime:
    def __init__(self, bundle: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Batches are tiny and feeds run side by side, so more threads would only spin.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(bundle / ONNX, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no narrower base
            raise LowskyError(f"{bundle / ONNX}: can't be loaded ({str(error).splitlines()[0]})") from None

    def __call__(self, crops: Pixels, paths: Floats) -> Floats:
        answers: Floats = self._session.run(None, {"crops": crops, "paths": paths})[0]
        return answers
