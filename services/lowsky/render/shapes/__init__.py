"""Every family of things that is built from solids, by name."""

from lowsky.render.mesh import Kind
from lowsky.render.shapes import (
    bulldozers,
    cars,
    clutter,
    cylinders,
    excavators,
    fixtures,
    flats,
    loaders,
    nature,
    rigs,
    structures,
    trucks,
)

KINDS: dict[str, Kind] = {
    **excavators.KINDS,
    **bulldozers.KINDS,
    **trucks.KINDS,
    **loaders.KINDS,
    **rigs.KINDS,
    **cars.KINDS,
    **structures.KINDS,
    **clutter.KINDS,
    **cylinders.KINDS,
    **fixtures.KINDS,
    **nature.KINDS,
    **flats.KINDS,
}
