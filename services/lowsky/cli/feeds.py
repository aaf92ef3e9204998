"""`lowsky feeds`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lowsky.cli.listing import as_fields, local_time, say, show_facts, show_json, show_table
from lowsky.cli.remote import connected, model_option
from lowsky.cli.upload import upload
from lowsky.core.errors import LowskyError
from lowsky.core.wording import count, length, share

if TYPE_CHECKING:
    from lowsky.client import Client
    from lowsky.v1.feeds_pb2 import Feed

type Tree = dict[str, Any]


def _read_settings(_: click.Context, __: click.Parameter, path: Path | None) -> Tree | None:
    if path is None:
        return None
    from lowsky.core.site import load_site
    from lowsky.video.urls import public_name

    site = load_site(path, public_name)
    if site.overrides or site.feeds or site.alerting.outlets:
        strangers = "`sources`, `feeds` and `outlets`"
        raise LowskyError(f"{path}: holds one feed's settings, so {strangers} don't belong in it")
    return site.common


def _read_url(_: click.Context, __: click.Parameter, url: str | None) -> str | None:
    if url == "-" and not (url := sys.stdin.readline().strip()):
        raise LowskyError("there is no URL on the standard input")
    return url


settings_option = click.option(
    "--settings", metavar="FILE.yaml", type=Path, callback=_read_settings, help="The feed's settings."
)


@click.group()
def feeds() -> None:
    """Add, change and list the feeds of a running system."""


@feeds.command()
@click.argument("id")
@click.argument("url", default="", callback=_read_url)
@model_option
@settings_option
@connected
def add(client: Client, id: str, url: str, model: str | None, settings: Tree | None, as_json: bool) -> None:
    """Watch a camera, or without a URL, take pushed frames.

    Give - as the URL to read it from the standard input, which keeps its password off the command line.
    """
    feed = client.add_feed(id, url, model or "", settings)
    show_json(feed) if as_json else say(f"Added {feed.id}.")


@feeds.command()
@click.argument("id")
@click.option("--url", metavar="URL", callback=_read_url, help="Or - to read it from the standard input.")
@model_option
@settings_option
@connected
def update(client: Client, id: str, as_json: bool, **changes: Any) -> None:
    """Change a feed's URL, model or settings while it runs."""
    if all(change is None for change in changes.values()):
        raise click.UsageError("Give --url, --model or --settings.")
    feed = client.update_feed(id, **changes)
    show_json(feed) if as_json else say(f"Updated {feed.id}.")


@feeds.command()
@click.argument("id")
@connected
def remove(client: Client, id: str, as_json: bool) -> None:
    """Stop a feed. Its events and evidence stay."""
    client.remove_feed(id)
    show_json(id=id) if as_json else say(f"Removed {id}.")


@feeds.command()
@click.argument("id")
@connected
def get(client: Client, id: str, as_json: bool) -> None:
    """Show one feed."""
    feed = client.feed(id)
    if as_json:
        show_json(feed)
        return
    status = feed.status
    show_facts(
        [
            ("Feed", feed.id),
            ("Source", _source(feed) + " (from the site's file)" * feed.declared),
            ("State", _state(feed)),
            ("Model", feed.model),
            ("Settings", json.dumps(as_fields(feed)["settings"]) if feed.settings else ""),
            ("Added", local_time(feed.added_at)),
            ("Received", f"{count(status.frames_received, 'frame')}, {status.received_fps:.1f}/s"),
            ("Processed", f"{count(status.frames_processed, 'frame')}, {status.processed_fps:.1f}/s"),
            ("Shed", f"{count(status.frames_shed, 'frame')}, {status.shed_fps:.1f}/s"),
            ("Last error", _last_error(feed)),
            (
                "Unread",
                f"{status.photos_unread:,} of {count(feed.photos, 'photo')}" * bool(status.photos_unread),
            ),
            *(("", error) for error in status.photo_errors),
        ]
    )


@feeds.command("list")
@connected
def list_feeds(client: Client, as_json: bool) -> None:
    """Show every feed's state, rates and last error."""
    found = client.feeds()
    if as_json:
        for feed in found:
            show_json(feed)
    elif found:
        headings = "Feed", "State", "In/s", "Done/s", "Shed/s", "Model", "Source", "Last error"
        show_table(headings, map(_row, found))
    else:
        say("No feeds. Add one with `lowsky feeds add` or `lowsky feeds upload`.")


feeds.add_command(upload)


@feeds.command()
@click.argument("id")
@connected
def coverage(client: Client, id: str, as_json: bool) -> None:
    """Show the stretches of the route that an uploaded patrol didn't search."""
    found = client.coverage(id)
    if as_json:
        show_json(found)
        return
    seen = max(round(found.route_m - sum(stretch.length_m for stretch in found.unseen), 2), 0)
    so_far = "" if found.ended else " so far"
    say(f"Searched {length(seen)} of {length(found.route_m)} ({share(seen, found.route_m)}){so_far}.")
    rows = [
        (
            each.line,
            f"{each.from_m / 1000:.3f}",
            f"{each.to_m / 1000:.3f}",
            length(each.length_m),
            each.reason,
        )
        for each in found.unseen
    ]
    if rows:
        show_table(("Line", "From km", "To km", "Unseen", "Why"), rows)


def _row(feed: Feed) -> tuple[str, ...]:
    status = feed.status
    rates = (f"{rate:.1f}" for rate in (status.received_fps, status.processed_fps, status.shed_fps))
    return feed.id, _state(feed), *rates, feed.model, _source(feed), _last_error(feed)


def _state(feed: Feed) -> str:
    state = str(as_fields(feed.status)["state"]).removeprefix("FEED_STATE_").lower()
    return ", ".join(filter(None, [state, feed.status.camera_fault]))


def _source(feed: Feed) -> str:
    return feed.url or str(as_fields(feed)["kind"]).removeprefix("FEED_KIND_").lower()


def _last_error(feed: Feed) -> str:
    return f"{local_time(feed.status.last_error_at)} {feed.status.last_error}".strip()
