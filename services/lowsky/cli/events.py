"""`lowsky events`."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lowsky.cli import reviewing
from lowsky.cli.event_words import HEADINGS, facts, row
from lowsky.cli.listing import say, show_facts, show_json, show_table
from lowsky.cli.remote import Command, connected, moment
from lowsky.core.errors import LowskyError
from lowsky.core.rule_settings import SEVERITIES
from lowsky.core.wording import count, printable

if TYPE_CHECKING:
    from lowsky.client import CallError, Client
    from lowsky.v1.events_pb2 import VerifyEventResponse

TABLE_ROWS = 50
VERDICTS = "confirmed", "dismissed", "relabelled", "none"
_FILTERS = [
    click.option("--feed", metavar="ID", help="Only this feed's events."),
    click.option("--label", help="Only this label, such as drone."),
    click.option("--alerts", "only_alerts", is_flag=True, help="Only events that alerted."),
    click.option("--held", "only_held", is_flag=True, help="Only held events."),
    click.option(
        "--since", metavar="TIME", type=moment, help="Started since an ISO time, or an age like 2h."
    ),
    click.option("--until", metavar="TIME", type=moment, help="Started before then."),
    click.option("--zone", metavar="NAME", help="Only events in this zone."),
    click.option("--severity", type=click.Choice(SEVERITIES), help="Only this severity, or a worse one."),
    click.option(
        "--unacknowledged", "only_unacknowledged", is_flag=True, help="Only events nobody has seen."
    ),
    click.option("--verdict", type=click.Choice(VERDICTS), help="Only events with this verdict."),
    click.option(
        "--silencing", "only_silencing", is_flag=True, help="Only those whose spots are kept quiet."
    ),
    click.option("--with-merged", is_flag=True, help="Also each further camera's view of the same thing."),
    click.option("--limit", metavar="N", type=click.IntRange(1, 2**31), help="Stop after this many."),
]


def filtered(command: Command) -> Command:
    for option in reversed(_FILTERS):
        command = option(command)
    return command


@click.group()
def events() -> None:
    """List, watch, review and download the events of a running system."""


for each in (
    reviewing.acknowledge,
    reviewing.confirm,
    reviewing.dismiss,
    reviewing.relabel,
    reviewing.retract,
):
    events.add_command(each)


@events.command("list")
@filtered
@connected
def list_events(client: Client, limit: int | None, as_json: bool, **filters: Any) -> None:
    """Show events, newest first. Without --limit, the table has the first 50, and --json has all."""
    found = client.events(**filters)
    if as_json:
        for event in islice(found, limit):
            show_json(event)
    elif rows := [row(event) for event in islice(found, limit or TABLE_ROWS)]:
        columns = len(HEADINGS) if any(cells[-1] for cells in rows) else -1
        show_table(HEADINGS[:columns], (cells[:columns] for cells in rows))
        if not limit and next(found, None):
            say("There are older events: raise --limit to see them.", err=True)
    else:
        say("No events.")


@events.command()
@filtered
@click.option("--cursor", help="Resume after the --json line that had this cursor.")
@connected
def watch(client: Client, cursor: str | None, limit: int | None, as_json: bool, **filters: Any) -> None:
    """Print a line whenever an event opens, alerts, moves, closes or changes, until Ctrl-C."""
    with client.watch(cursor=cursor, on_outage=_report_outage, **filters) as changes:
        say(f"Watching {client.address} from cursor {changes.cursor}.", err=True)
        for event in islice(changes, limit):
            if as_json:
                show_json(event, cursor=changes.cursor)
            else:
                started, label, score, _, status, feed, _, id, where = row(event)
                line = printable(
                    f"{started}  {label:10}  {score}  {status:19}  {feed}  {id}  {where}".rstrip()
                )
                click.secho(line, fg="red" if event.HasField("alert_time") else None)


@events.command()
@click.option("--format", type=click.Choice(("geojson", "kml", "csv")), help="The default is --out's suffix.")
@click.option("--out", metavar="FILE", type=Path, help="The default is the standard output, as GeoJSON.")
@filtered
@connected
def export(
    client: Client, format: str | None, out: Path | None, limit: int | None, as_json: bool, **filters: Any
) -> None:
    """Write events for a map or a spreadsheet. GeoJSON and KML hold only those that have a position."""
    from lowsky.maps.export import export

    if as_json or filters["with_merged"]:
        raise click.UsageError("--json and --with-merged go with `lowsky events list`.")
    if out:
        client.export(out, format or "", limit, **filters)
        return
    for piece in export(islice(client.records(**filters), limit), format or "geojson"):
        click.echo(piece.encode(), nl=False)


@events.command()
@click.option("--out", metavar="DIR", type=Path, required=True, help="A new folder.")
@filtered
@connected
def dataset(client: Client, out: Path, limit: int | None, as_json: bool, **filters: Any) -> None:
    """Write the events that have a verdict as data sets for `lowsky train`: DIR/sky and DIR/patrol."""
    exported = client.export_dataset(out, limit, **filters)
    if as_json:
        show_json(**vars(exported))
    else:
        for id, reason in exported.left_out.items():
            say(f"warning: {id} is left out: {reason}", err=True)
    if not (names := sorted(exported.positives | exported.negatives)):
        raise LowskyError("no event with a verdict could be exported")
    for name in [] if as_json else names:
        real, false = exported.positives[name], exported.negatives[name]
        say(f"{out / name}: {count(real, 'real event')} and {false:,} dismissed.")
        if real:
            say(f"To train on it: lowsky train {out / name} --from {name} --out MODEL")
        else:
            say("Training needs real events too: confirm some, and export again.")


@events.command()
@click.argument("id")
@connected
def get(client: Client, id: str, as_json: bool) -> None:
    """Show one event."""
    event = client.event(id)
    show_json(event) if as_json else show_facts(facts(event))


@events.command()
@reviewing.ids_argument
@click.option("--out", metavar="DIR", type=Path, default=".", help="The default is the current folder.")
@connected
def download(client: Client, ids: tuple[str, ...], out: Path, as_json: bool) -> None:
    """Save each event's snapshot, clips and manifest in DIR/ID, and those of the events merged into it."""
    from lowsky.client.evidence import inside

    for id in dict.fromkeys(each for named in ids for each in (named, *client.event(named).merged)):
        complete = client.event(id).evidence.complete
        paths = [str(path) for path in client.download(id, inside(out, id))]
        if as_json:
            show_json(id=id, complete=complete, files=paths)
        else:
            for path in paths:
                say(path)
        if not complete:
            say(f"More evidence of {id} may follow: download it again later.", err=True)


@events.command()
@reviewing.ids_argument
@connected
def hold(client: Client, ids: tuple[str, ...], as_json: bool) -> None:
    """Exempt events from retention."""
    for event in map(client.hold, ids):
        show_json(event) if as_json else say(f"Held {event.id}.")


@events.command()
@reviewing.ids_argument
@connected
def release(client: Client, ids: tuple[str, ...], as_json: bool) -> None:
    """End the hold on events."""
    for event in map(client.release, ids):
        show_json(event) if as_json else say(f"Released {event.id}.")


@events.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@connected
def verify(client: Client, ids: tuple[str, ...], as_json: bool) -> None:
    """Check the sums of stored evidence, of all events by default. Exits with 1 on any problem."""
    checked = files = problems = 0
    for id, result in _verified(client, ids):
        checked, files, problems = checked + 1, files + result.files_checked, problems + len(result.problems)
        if as_json:
            show_json(result, id=id)
        else:
            for problem in result.problems:
                say(f"{id}: {problem}")
    if not as_json:
        say(f"Checked {count(files, 'file')} of {count(checked, 'event')}: {count(problems, 'problem')}.")
    if problems:
        raise SystemExit(1)


@events.command()
@connected
def rebuild(client: Client, as_json: bool) -> None:
    """Put the bucket's events back in the index, with their holds and reviews."""
    totals = client.rebuild_index()
    if as_json:
        show_json(totals)
    else:
        for problem in totals.problems:
            say(f"error: {problem}", err=True)
        states = f"{totals.held:,} held, {totals.reviewed:,} reviewed"
        say(f"Indexed {count(totals.events, 'event')} from the bucket, {states}.")
    if totals.problems:
        raise SystemExit(1)


def _verified(client: Client, ids: tuple[str, ...]) -> Iterator[tuple[str, VerifyEventResponse]]:
    from grpc import StatusCode

    from lowsky.client import CallError

    for id in ids or (event.id for event in client.events(with_merged=True)):
        try:
            yield id, client.verify(id)
        except CallError as error:
            if ids or error.code != StatusCode.NOT_FOUND:  # retention may take an event once it is listed
                raise


def _report_outage(error: CallError | None) -> None:
    say(f"warning: {error}; trying again" if error else "Watching again; nothing was missed.", err=True)
