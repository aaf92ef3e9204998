"""What the commands that train and score models share."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lowsky.core.bundle import MANIFEST, named_bundles
from lowsky.core.errors import LowskyError
from lowsky.core.wording import printable

if TYPE_CHECKING:
    from lowsky.training.data import Dataset


TRAINING_PACKAGES = ("torch", "onnx", "onnxscript", "safetensors", "pycocotools", "matplotlib")


class Number(click.FloatRange):
    """A range that NaN doesn't slip through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return self.fail("it is not a number", param, ctx) if math.isnan(number) else number


def model(given: str) -> Path:
    """A model's path, or the name of a shipped one. A bundle of that name in the working folder wins."""
    return Path(given) if Path(given, MANIFEST).exists() else named_bundles(None).get(given, Path(given))


def need(doing: str, *packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise LowskyError(f"{doing} needs the `train` extra: run pip install '.[train]' in lowsky's checkout")


def read(data: Path) -> Dataset:
    from lowsky.training.data import read_dataset

    with listing_faults():
        return read_dataset(data)


@contextmanager
def listing_faults() -> Iterator[None]:
    """Prints each of a data set's faults on a line of its own and exits, if there are any."""
    from lowsky.training.data.faults import DataError

    try:
        yield
    except DataError as error:
        tell("error", *error.faults)
        raise SystemExit(1) from None


def tell(kind: str, *lines: str) -> None:
    for line in lines:
        click.echo(f"{kind}: {printable(line)}", err=True)
