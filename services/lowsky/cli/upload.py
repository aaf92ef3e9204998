"""`lowsky feeds upload`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from lowsky.cli.listing import say, show_json
from lowsky.cli.progress import ProgressLines
from lowsky.cli.remote import connected, describe, model_option
from lowsky.core.errors import LowskyError
from lowsky.core.wording import count, printable

if TYPE_CHECKING:
    from lowsky.client import Client
    from lowsky.v1.feeds_pb2 import Feed

type Tree = dict[str, Any]


class _Item(NamedTuple):
    """What becomes one feed."""

    name: str
    files: Path | list[Path]
    settings: Tree
    id: str | None = None  # the default is its file's or its folder's name


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=Path)
@click.option("--id", help="The feed's id, if there is one feed. The default is the file's or folder's name.")
@click.option("--profile", type=click.Choice(["sky", "patrol"]), help="Photos need patrol.")
@click.option("--route", metavar="FILE", type=Path, help="A line to measure distance and chainage against.")
@click.option(
    "--telemetry", metavar="FILE", type=Path, help="SRT, CSV or KLV. The default is the one beside it."
)
@click.option("--wait", is_flag=True, help="Return when everything has been watched to its end.")
@model_option
@click.option("--settings", metavar="FILE.yaml", type=Path, help="Their settings; `sources` may differ.")
@connected
def upload(
    client: Client,
    paths: tuple[Path, ...],
    id: str | None,
    profile: str | None,
    route: Path | None,
    telemetry: Path | None,
    wait: bool,
    model: str | None,
    settings: Path | None,
    as_json: bool,
) -> None:
    """Send videos, or a flight's folder of photos, to be watched. One that fails doesn't stop the others.

    If it is interrupted, run it again: only what is missing is sent. Videos of one site are fused.
    """
    items = list(_items(paths, _settings_reader(settings, profile)))
    if (id is not None or telemetry) and len(items) > 1:
        raise click.UsageError(f"{'--telemetry' if id is None else '--id'} goes with one file.")
    sent: dict[str, Feed] = {}
    for item in items:
        try:
            own_id = item.id if id is None else id
            if own_id in sent:
                raise LowskyError(f"another file is also named {own_id!r}")
            options: Tree = {
                "route": route,
                "start": False,
                "on_progress": _progress(item.name),
                "on_outage": _report_outage,
            }
            feed = client.upload(item.files, own_id, model or "", item.settings, telemetry, **options)
            sent[feed.id] = feed if feed.site else client.start([feed.id])[0]
        except (LowskyError, OSError) as error:
            say(f"error: {'' if isinstance(error, OSError) else f'{item.name}: '}{describe(error)}", err=True)
            continue
        if not as_json:
            say(
                f"Uploaded {feed.id}: {count(feed.photos, 'photo')}."
                if feed.photos
                else f"Uploaded {feed.id}."
            )
    if together := [feed.id for feed in sent.values() if feed.site]:
        sent |= {feed.id: feed for feed in client.start(together)}
    for feed in sent.values() if as_json and not wait else ():
        show_json(feed)
    finished = [_report_end(client.wait(feed_id), as_json) for feed_id in sent if wait]
    if len(sent) < len(items) or not all(finished):
        raise SystemExit(1)


def _settings_reader(path: Path | None, profile: str | None) -> Callable[[str], Tree]:
    from lowsky.core.site import Site, load_site
    from lowsky.video.urls import public_name

    site = load_site(path, public_name) if path else Site({}, {}, {})
    if site.feeds:
        raise LowskyError(f"{path}: holds settings for uploads, so `feeds` doesn't belong in it")
    return lambda name: site.tree_for(name) | ({"profile": profile} if profile else {})


def _items(paths: tuple[Path, ...], settings_for: Callable[[str], Tree]) -> Iterator[_Item]:
    """Each video is a feed, and so are each folder's photos, and all the photos that are named one by one."""
    from lowsky.video.sources import find_sources

    loose = []
    for path in dict.fromkeys(paths):
        sources, home = find_sources([path]), path.resolve()
        if not path.is_dir():
            if sources[0].is_photo:
                loose.append(path)
            else:
                yield _Item(str(path), path, settings_for(str(path)), printable(path.name))
            continue
        if any(source.is_photo or source.problem for source in sources):
            yield _Item(str(path), path, settings_for(sources[0].name), printable(home.name))
        for source in sources:
            if not source.is_photo and not source.problem:
                video = Path(source.addresses[0])
                id = printable(f"{home.name}/{video.relative_to(path.absolute()).as_posix()}")
                yield _Item(source.name, video, settings_for(source.name), id)
    if loose:
        yield _Item(str(loose[0]), loose, settings_for(str(loose[0])))


def _progress(name: str) -> Callable[[int, int], None]:
    lines = ProgressLines(partial(say, err=True))
    return lambda stored, total: lines(f"sending {name}", stored / total) if stored < total else None


def _report_outage(error: LowskyError | None) -> None:
    say(f"warning: {error}; trying again" if error else "Sending what is missing.", err=True)


def _report_end(feed: Feed, as_json: bool) -> bool:
    from lowsky.v1.feeds_pb2 import FEED_STATE_FINISHED

    status = feed.status
    finished, errors = status.state == FEED_STATE_FINISHED, status.photo_errors[:]
    if as_json:
        show_json(feed)
    elif finished:
        done = count(status.frames_processed - status.photos_unread, "photo" if feed.photos else "frame")
        say(f"Finished {feed.id}: {done}.")
    if more := status.photos_unread - len(errors):
        errors.append(f"{count(more, 'more photo')} can't be read")
    for error in errors if finished else [*errors, status.last_error]:
        say(f"error: {feed.id}: {error}", err=True)
    return finished and not errors
