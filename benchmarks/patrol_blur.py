"""How many real aerial photos the patrol's gate calls blurred: as they are, and with blur added.

    python benchmarks/patrol_blur.py

Each photo is taken to be 1.5 times as fine as the search. Blur is in searched pixels, and noise and JPEG
follow it, as in a camera.
"""

import cv2
import numpy as np
from footage import SHARED, print_table

from lowsky.gate.blur import is_blurred

STEP = 1.5
BLURS = [
    ("none", 0),
    ("motion", 3),
    ("motion", 8),
    ("motion", 16),
    ("defocus", 3),
    ("defocus", 8),
    ("defocus", 16),
]


def kernel(kind, pixels, turn):
    across, down = np.mgrid[-20:21, -20:21]
    along, aside = across * np.cos(turn) + down * np.sin(turn), down * np.cos(turn) - across * np.sin(turn)
    spread = np.hypot(along, aside) <= pixels * STEP / 2
    weights = spread * (np.maximum(1 - abs(aside), 0) if kind == "motion" else 1.0)
    return weights / weights.sum()


def parts(grey):
    height, width = grey.shape
    patches = [
        grey[y : y + 240, x : x + 320]
        for y in range(0, height - 240, 120)
        for x in range(0, width - 320, 160)
    ]
    plain = min(patches, key=np.std)
    return {"Whole photo": grey, "Its plainest patch": plain, "That, at a third of the light": plain // 3}


def main():
    rng, counts = np.random.default_rng(0), {}
    photos = [(path, cv2.IMREAD_GRAYSCALE) for path in SHARED.glob("data/ground/*/*.[jJ][pP][gG]")]
    photos += [
        (p, cv2.IMREAD_REDUCED_GRAYSCALE_4) for p in SHARED.glob("data/flight-photos/**/*.[jJ][pP][gG]")
    ]
    for path, flags in sorted(photos):
        for name, grey in parts(cv2.imread(path, flags)).items():
            for number, blur in enumerate(BLURS):
                taken = cv2.filter2D(grey, -1, kernel(*blur, rng.uniform(0, np.pi)))
                noisy = cv2.add(taken, rng.normal(0, 1.5, grey.shape), dtype=cv2.CV_8U)
                stored = cv2.imdecode(cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 0)
                searched = cv2.resize(stored, None, fx=1 / STEP, fy=1 / STEP)
                counts.setdefault(name, [0] * len(BLURS))[number] += is_blurred(searched)
    header = [f"Of {len(photos)}", *(f"{kind} {pixels} px" if pixels else kind for kind, pixels in BLURS)]
    print_table(header, [(name, *row) for name, row in counts.items()])


if __name__ == "__main__":
    cv2.setNumThreads(1)
    main()
