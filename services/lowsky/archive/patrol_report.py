"""Writes a patrol's report.html."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from lowsky.archive.patrol_map import map_data
from lowsky.archive.report import PAGE, Record, common_folder, noun_for, pages
from lowsky.core.patrol import GONE, NOT_SEEN_AGAIN, Look, PatrolResult
from lowsky.core.rule_settings import SEVERITIES
from lowsky.core.wording import count, length, share
from lowsky.geo.route import Route

FILES = ("events.csv", "events.kml", "events.geojson", "unseen.csv", "unseen.geojson")


def patrol_html(
    out: Path, result: PatrolResult, looks: Sequence[Look], route: Route | None, tiles: str | None
) -> Iterator[str]:
    run = json.loads((out / "run.json").read_bytes())
    with (out / "events.jsonl").open("rb") as lines:
        events = [event for event in map(json.loads, lines) if "merged_into" not in event]
    line_names = list(dict.fromkeys(line.name for line in route.lines)) if route else []
    present = _ranked(events, "", len(line_names) > 1)
    absent = _ranked([each.record() for each in result.absent], "E", len(line_names) > 1)
    unseen_m: defaultdict[str, float] = defaultdict(float)
    for stretch in result.unseen:
        unseen_m[stretch.reason] += stretch.length_m
    drawn = map_data(result, looks, route, [*present, *absent])

    templates = pages()
    templates.filters.update(distance=length, share=share, pictured=_pictured)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template("patrol.html").generate(
        run=run,
        sources={source["source"]: source for source in run["sources"]},
        common_folder=common_folder(source["source"] for source in run["sources"]),
        patrol=result,
        line_names=line_names,
        is_dated=any(look.utc for look in looks),
        present=present,
        alerts=sorted((each for each in present if each["alert_time"] is not None), key=_mildness),
        gone=[each for each in absent if each["change"] == GONE],
        carried=[each for each in absent if each["change"] == NOT_SEEN_AGAIN],
        labels=Counter(each["noun"] for each in present).most_common(),
        severities=[(name, sum(each["tone"] == name for each in present)) for name in SEVERITIES[::-1]],
        unseen_m=sorted(unseen_m.items(), key=lambda each: -each[1]),
        troubles=list(_troubles(run["sources"], looks)),
        map=drawn and drawn | {"tiles": tiles},
        files=[name for name in FILES if (out / name).exists()],
        style="".join((PAGE / name).read_text("utf-8") for name in ("report.css", "patrol.css")),
        script="".join((PAGE / name).read_text("utf-8") for name in ("map.js", "patrol.js")),
    )


def _ranked(findings: list[Record], prefix: str, name_lines: bool) -> list[Record]:
    """Worst first, with what the page calls each. Those without a position have a list of their own."""

    def rank(each: Record) -> tuple[object, ...]:
        distance = each.get("distance_m", math.inf)
        return (
            "lat" not in each,
            _mildness(each),
            each["alert_time"] is None,
            distance,
            -each["score"],
            each["id"],
        )

    return [
        each | _names(each, name_lines) | {"mark": f"{prefix}{number}"}
        for number, each in enumerate(sorted(findings, key=rank), 1)
    ]


def _mildness(finding: Record) -> int:
    return -SEVERITIES.index(finding["severity"]) if finding.get("severity") in SEVERITIES else 1


def _names(finding: Record, name_lines: bool) -> Record:
    noun = noun_for(finding["label"])
    if "distance_m" in finding:
        line = finding.get("line", "the line") if name_lines else "the line"
        where = f" {length(finding['distance_m'])} from {line} at km {finding['chainage_m'] / 1000:.1f}"
    elif "lat" in finding:
        where = f" at {finding['lat']:.5f}, {finding['lon']:.5f}"
    else:
        where = ", position unknown"
    tone = {GONE: "gone", NOT_SEEN_AGAIN: "carried"}.get(finding.get("change", ""))
    title = noun[:1].upper() + noun[1:] + where
    return {"noun": noun, "title": title, "tone": tone or finding.get("severity", "plain")}


def _pictured(finding: Record, ending: str) -> str | None:
    return next((path for path in finding["evidence"] if path.endswith(ending)), None)


def _troubles(sources: list[Record], looks: Sequence[Look]) -> Iterator[tuple[str, str]]:
    """Each source that failed, or whose pictures count for nothing, and the cause."""
    looked = Counter(look.source for look in looks)
    flaws: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for look in looks:
        if look.footprint.flaw and not look.footprint.searched:
            flaws[look.source][look.footprint.flaw] += 1
    for source in sorted(sources, key=lambda source: not source["error"]):
        name = source["source"]
        if source["error"]:
            yield name, source["error"].removeprefix(f"{name}: ")
        for flaw, number in () if source["error"] and source["photo"] else flaws[name].items():
            yield name, flaw if source["photo"] else f"{flaw}: {number:,} of {count(looked[name], 'look')}"
