"""Makes the README's picture, demo.jpg, from the snapshots of the two demos' alerts."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

HEIGHT, GAP = 360, 8


def snapshot(profile: str, label: str) -> Image.Image:
    with tempfile.TemporaryDirectory() as out:
        subprocess.run(
            [sys.executable, "-m", "lowsky", "demo", "--profile", profile, "--out", out], check=True
        )
        events = map(json.loads, Path(out, "events.jsonl").read_text().splitlines())
        (alert,) = (event for event in events if event["label"] == label and event["alert_time"] is not None)
        (path,) = (path for path in alert["evidence"] if path.endswith("snapshot.jpg"))
        with Image.open(Path(out, path)) as picture:
            return picture.resize(
                (picture.width * HEIGHT // picture.height, HEIGHT), Image.Resampling.LANCZOS
            )


def main() -> None:
    sky, patrol = snapshot("sky", "drone"), snapshot("patrol", "excavator")
    both = Image.new("RGB", (sky.width + GAP + patrol.width, HEIGHT), "white")
    both.paste(sky)
    both.paste(patrol, (sky.width + GAP, 0))
    both.save(Path(__file__).with_name("demo.jpg"), quality=85, optimize=True)


if __name__ == "__main__":
    main()
