"""`python -m lowsky.detector.ray_node COMMAND...` runs a cluster's `ray start` with lowsky's settings.

Replicas and Serve's controller inherit their settings from their node, not from the detector service.
"""

import os
import sys
from pathlib import Path

from lowsky.detector import ray_settings

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    ray_settings.for_any_cluster()
    ray_settings.keep_to_itself(Path.home())
    os.execvp(sys.argv[1], sys.argv[1:])
