"""Opens an ONNX file in ONNX Runtime, on the CPU."""

import os
from pathlib import Path
from typing import Any

from lowsky.core.errors import LowskyError


def open_session(path: Path, only_to_read: bool = False) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Batches are small and feeds run side by side, so more threads would only spin.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # its errors are raised too
    if only_to_read:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors share no narrower base
        raise LowskyError(f"{path}: can't be loaded ({str(error).splitlines()[0]})") from None
