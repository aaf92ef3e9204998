"""CUDA graphs. Launching a network's many small kernels one by one costs more than running them."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor


class Recording:
    """`work`, recorded for inputs like these. Fill `inputs`, then `replay`."""

    def __init__(self, work: Callable[[Sequence[Tensor]], Tensor], like: Sequence[Tensor]) -> None:
        self.inputs = [part.to("cuda", copy=True) for part in like]
        self._graph = torch.cuda.CUDAGraph()
        stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            work(self.inputs)  # cuDNN can't set itself up while it is being recorded
        # Other threads may go on using CUDA, as a loader's does to pin its batches.
        with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
            self._answer = work(self.inputs)

    def replay(self) -> Tensor:
        """The next replay overwrites the answer."""
        self._graph.replay()
        return self._answer
