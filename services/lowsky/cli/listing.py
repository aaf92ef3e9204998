"""Shows the gateway's messages: as tables for people, and as JSON lines for programs."""

import json
import math
from collections.abc import Iterable, Sequence
from datetime import UTC
from typing import TYPE_CHECKING, Any

import click

from lowsky.core.wording import printable

if TYPE_CHECKING:
    from google.protobuf.message import Message
    from google.protobuf.timestamp_pb2 import Timestamp


def say(text: str, err: bool = False) -> None:
    """click flushes each line."""
    click.echo(printable(text), err=err)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    cells = [headings, *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    first, *rest = ("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells)
    click.secho(first, bold=True)
    for line in rest:
        click.echo(line)


def show_facts(facts: Iterable[tuple[str, str]]) -> None:
    known = [(name, value) for name, value in facts if value]
    width = max(len(name) for name, _ in known)
    for name, value in known:
        say(f"{name:{width}}  {value}")


def show_json(message: Message | None = None, **more: object) -> None:
    click.echo(json.dumps((as_fields(message) if message else {}) | more))


def as_fields(message: Message) -> dict[str, Any]:
    """Protobuf's own JSON would quote 64-bit numbers, and leave out what isn't set."""
    from google.protobuf import json_format
    from google.protobuf.message import Message

    def plain(value: Any, field: Any) -> object:
        if field.enum_type:
            known = field.enum_type.values_by_number.get(value)
            return known.name if known else value
        if not isinstance(value, Message):
            return None if isinstance(value, float) and not math.isfinite(value) else value
        standard = value.DESCRIPTOR.full_name.startswith("google.protobuf.")
        return json_format.MessageToDict(value) if standard else as_fields(value)

    fields: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.is_repeated:
            fields[field.name] = [plain(item, field) for item in value]
        else:
            absent = field.has_presence and not message.HasField(field.name)
            fields[field.name] = None if absent else plain(value, field)
    return fields


def local_time(stamp: Timestamp) -> str:
    return f"{stamp.ToDatetime(UTC).astimezone():%Y-%m-%d %H:%M:%S}" if stamp.ByteSize() else ""
