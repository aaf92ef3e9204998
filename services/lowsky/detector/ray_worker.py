"""The script through which our own raylet starts each worker, so that no worker outlives it.

Ray's own script only applies a runtime environment, which we have none of, and loads all of Ray to do so.
"""

import ctypes
import os
import signal
import sys
from pathlib import Path

_PR_SET_PDEATHSIG = 1

if __name__ == "__main__":
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if Path(f"/proc/{os.getppid()}/comm").read_text() != "raylet\n":  # it died before that took hold
            sys.exit(1)
    for_rays_script = ("--language", "--serialized-runtime-env-context")
    arguments = [argument for argument in sys.argv[1:] if not argument.startswith(for_rays_script)]
    os.execv(sys.executable, [sys.executable, *arguments])
