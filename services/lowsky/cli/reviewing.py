"""The commands of `lowsky events` that review events."""

from typing import TYPE_CHECKING

import click

from lowsky.cli.listing import say, show_json
from lowsky.cli.remote import connected

if TYPE_CHECKING:
    from lowsky.client import Client
    from lowsky.v1.events_pb2 import Event

ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)


@click.command()
@ids_argument
@connected
def acknowledge(client: Client, ids: tuple[str, ...], as_json: bool) -> None:
    """Record that events have been seen, which ends their alarm."""
    for event in map(client.acknowledge, ids):
        _report(event, f"Acknowledged {event.id}.", as_json)


@click.command()
@ids_argument
@connected
def confirm(client: Client, ids: tuple[str, ...], as_json: bool) -> None:
    """Record that events are what their labels say."""
    for event in map(client.confirm, ids):
        _report(event, f"Confirmed {event.id} as {event.label}.", as_json)


@click.command()
@ids_argument
@connected
def dismiss(client: Client, ids: tuple[str, ...], as_json: bool) -> None:
    """Record that events are false. The spot of one that never moved is kept quiet."""
    for event in map(client.dismiss, ids):
        quiet = " Its spot stays quiet until you retract this." * event.silencing
        _report(event, f"Dismissed {event.id}.{quiet}", as_json)


@click.command()
@ids_argument
@click.option("--label", required=True, help="What they really are, such as bird.")
@connected
def relabel(client: Client, ids: tuple[str, ...], label: str, as_json: bool) -> None:
    """Record that events are real, and give them another label."""
    for id in ids:
        _report(client.relabel(id, label), f"Relabelled {id} as {label}.", as_json)


@click.command()
@ids_argument
@connected
def retract(client: Client, ids: tuple[str, ...], as_json: bool) -> None:
    """Take back the verdict on events."""
    for event in map(client.retract, ids):
        _report(event, f"{event.id} has no verdict now.", as_json)


def _report(event: Event, words: str, as_json: bool) -> None:
    show_json(event) if as_json else say(words)
