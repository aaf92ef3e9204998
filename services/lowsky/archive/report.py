"""Writes report.html from the records in an output folder."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lowsky.core.messages import UNKNOWN
from lowsky.core.wording import clock, count, describe_place, describe_ruling, duration

type Record = dict[str, Any]

PAGE = Path(__file__).with_name("report_page")


def report_html(out: Path) -> Iterator[str]:
    """The page, piece by piece, so that only one event's boxes are in memory at a time."""
    run = json.loads((out / "run.json").read_bytes())
    sources = {source["source"]: source for source in run["sources"]}
    order = {name: place for place, name in enumerate(sources)}
    with (out / "events.jsonl").open("rb") as lines:
        events = sorted(map(json.loads, lines), key=lambda event: (order[event["source"]], event["start"]))
    views = defaultdict(list)  # by the event that they were merged into, and under None if they weren't
    for event in events:
        views[event.get("merged_into")].append(event)
    events = views[None]
    alerts = [event for event in events if event["alert_time"] is not None]
    others = [event for event in events if event["alert_time"] is None]
    # After the alerts comes what may be a drone.
    others.sort(key=lambda event: (event["label"] != "drone", event["label"] != UNKNOWN))
    page = pages().get_template("report.html")
    return page.generate(
        run=run,
        sources=sources,
        common_folder=common_folder(sources),
        alerts=alerts,
        views=views,
        maps=[name for name in ("events.geojson", "events.kml", "events.csv") if (out / name).exists()],
        others=others,
        alert_labels=Counter(event["label"] for event in alerts).most_common(),
        other_labels=Counter(event["label"] for event in others).most_common(),
        evidence_of=partial(_evidence, out),
        style=(PAGE / "report.css").read_text("utf-8"),
        script=(PAGE / "report.js").read_text("utf-8"),
    )


def pages() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(PAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(clock=clock, count=count, duration=duration, utc=_utc)
    templates.filters.update(place=describe_place, ruling=describe_ruling, noun=noun_for)
    return templates


def noun_for(label: str) -> str:
    return "unidentified object" if label == UNKNOWN else label


def common_folder(sources: Iterable[str]) -> str:
    folders = [name.split("/")[:-1] for name in sources if "://" not in name]
    shared = takewhile(lambda parts: len(set(parts)) == 1, zip(*folders, strict=False))
    return "".join(f"{parts[0]}/" for parts in shared)


def _utc(moment: str, later_by: float = 0) -> str:
    return f"{datetime.fromisoformat(moment) + timedelta(seconds=later_by):%Y-%m-%d %H:%M:%S} UTC"


def _evidence(out: Path, event: Record) -> Record:
    """What the page needs of an event's manifest. A page opened from disk can't fetch, so boxes go inline."""
    path = f"evidence/{event['id']}/manifest.json"
    if not (out / path).exists():
        return {"manifest": None, "snapshot": None, "clips": []}
    manifest = json.loads((out / path).read_bytes())
    clips = [clip | {"boxes": json.loads((out / clip["boxes"]).read_bytes())} for clip in manifest["clips"]]
    playback = {"start": event["start"], "clips": clips}
    return {
        "manifest": path,
        "snapshot": manifest["snapshot"],
        "clips": clips,
        "playback": json.dumps(playback, separators=(",", ":")),
    }
