"""What `lowsky detect` shows: alerts and the summary on stdout, progress and errors on stderr.

It is plain text, because loading a terminal library costs as much as watching a second of 1080p video.
"""

import shutil
import sys
import time
from collections import Counter
from pathlib import Path

import click

from lowsky.core.messages import Event
from lowsky.core.patrol import GONE, NEW, NOT_SEEN_AGAIN, STILL_THERE, PatrolResult
from lowsky.core.wording import (
    clock,
    count,
    describe_place,
    describe_ruling,
    duration,
    length,
    printable,
    share,
)
from lowsky.embedded.records import Outcome
from lowsky.embedded.run import Run

REDRAW_S = 0.25
BAR_WIDTH = 24
STRETCHES_SHOWN = 10
ERASE_LINE = "\r\x1b[K"


def follow(run: Run) -> None:
    """Print alerts and failures as they come, under a progress bar, until the run ends."""
    bar = _ProgressBar()
    for news in run:
        for alert in news.alerts:
            bar.erase()
            click.secho(_alert_line(alert, news.outcome), fg="red", bold=True)
        if news.outcome.error:
            bar.erase()
            click.echo(f"error: {printable(news.outcome.error)}", err=True)
        bar.draw(run)
    bar.erase()


def summarise(run: Run, out: Path) -> None:
    outcomes = list(run.outcomes.values())
    if not any(outcome.frames for outcome in outcomes):
        return
    rows = [("Video", "Frames", "Events", "Alerts", "Outcome", "Source")]
    photos = [outcome for outcome in outcomes if outcome.photo]
    for outcome in (outcome for outcome in outcomes if not outcome.photo):
        status = "not started" if outcome.status == "waiting" else outcome.status
        rows.append((*_totals([outcome]), status, printable(outcome.source)))
    if photos:
        unread = sum(not photo.frames for photo in photos)
        rows.append(
            (*_totals(photos), f"{unread} unread" if unread else "finished", count(len(photos), "picture"))
        )
    if len(rows) > 2:
        rows.append((*_totals(outcomes), "", "in all"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([*map(str.rjust, figures, widths, strict=False), status.ljust(widths[-2]), source])
        for *figures, status, source in rows
    ]
    click.secho("\n" + lines[0], bold=True)
    click.echo("\n".join(lines[1:]) + "\n")
    for outcome in outcomes:
        if outcome.missed_seconds:
            click.echo(
                f"{printable(outcome.source)} was out of sight for {duration(outcome.missed_seconds)}."
            )
    if shed := sum(outcome.shed for outcome in outcomes):
        click.echo(f"Skipped {count(shed, 'live frame')} to keep up.")
    if run.patrol:
        for line in [*_coverage_lines(run.patrol), *_change_lines(run.patrol, run.changes)]:
            click.echo(printable(line))
    click.echo(printable(f"Report: {run.report.absolute()}" if run.report else f"Records: {out.absolute()}"))


def _coverage_lines(patrol: PatrolResult) -> list[str]:
    if not patrol.route_m:
        return []
    seen = f"{length(patrol.seen_m)} of {length(patrol.route_m)} ({share(patrol.seen_m, patrol.route_m)})"
    lines = [f"Route seen: {seen}, to {patrol.corridor_m:g} m on each side."]
    longest = sorted(enumerate(patrol.unseen), key=lambda each: -each[1].length_m)[:STRETCHES_SHOWN]
    for _, stretch in sorted(longest):
        span = f"km {stretch.from_m / 1000:.3f} to {stretch.to_m / 1000:.3f}"
        where = f"{stretch.line}, {span}" if stretch.line else span
        lines.append(f"  Unseen: {where} ({length(stretch.length_m)}, {stretch.reason})")
    if rest := len(patrol.unseen) - len(longest):
        lines.append(f"  And {rest:,} shorter: see unseen.csv.")
    return lines


def _change_lines(patrol: PatrolResult, present: Counter[str | None]) -> list[str]:
    changes = present + Counter(finding.change for finding in patrol.absent)
    counts = (f"{changes[change]:,} {change}" for change in (NEW, STILL_THERE, GONE, NOT_SEEN_AGAIN))
    return [f"Since the patrol of {patrol.since[:10]}: {', '.join(counts)}."] if patrol.since else []


def _alert_line(alert: Event, source: Outcome) -> str:
    moment = time.strftime("%Y-%m-%d %H:%M:%S") if source.live else clock(alert.alert_time or 0)
    when = "" if source.photo else f" at {moment}"
    facts = [f"score {alert.score:.2f}", *describe_ruling(alert.record()), *describe_place(alert.record())]
    return printable(f"ALERT {alert.label}{when} in {alert.source} ({'; '.join(facts)})")


def _totals(outcomes: list[Outcome]) -> tuple[str, str, str, str]:
    return (
        duration(sum(outcome.seconds for outcome in outcomes)),
        f"{sum(outcome.frames for outcome in outcomes):,}",
        f"{sum(outcome.events for outcome in outcomes):,}",
        f"{sum(outcome.alerts for outcome in outcomes):,}",
    )


class _ProgressBar:
    def __init__(self) -> None:
        self._shown = sys.stderr.isatty()
        self._start = time.monotonic()
        self._due = 0.0

    def draw(self, run: Run) -> None:
        if not self._shown or (now := time.monotonic()) < self._due:
            return
        self._due = now + REDRAW_S
        outcomes = list(run.outcomes.values())
        files = [outcome for outcome in outcomes if not outcome.live]
        parts = []
        if files:
            done = sum(map(_share_done, files)) / len(files)
            parts.append(f"[{'#' * int(done * BAR_WIDTH):-<{BAR_WIDTH}}] {done:4.0%}")
        if len(files) < len(outcomes):
            parts.append(f"{len(outcomes) - len(files)} live, Ctrl-C to stop")
        frames = sum(outcome.frames for outcome in outcomes)
        parts.append(count(sum(outcome.alerts for outcome in outcomes), "alert"))
        parts.append(f"{count(frames, 'frame')}, {frames / max(now - self._start, REDRAW_S):.0f}/s")
        # The cursor goes back to the start, so a log line covers the bar and doesn't trail it.
        line = "  ".join(parts)[: shutil.get_terminal_size().columns - 1]
        print(f"{ERASE_LINE}{line}\r", end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self._shown:
            print(ERASE_LINE, end="", file=sys.stderr, flush=True)
            self._due = 0.0


def _share_done(outcome: Outcome) -> float:
    if outcome.ended:
        return 1.0
    return min(outcome.frames / outcome.frame_count, 1.0) if outcome.frame_count else 0.0
