"""Trucks: a cab and a chassis under one of the bodies."""

from functools import partial

from numpy.random import Generator

from lowsky.render.mesh import Material as Of
from lowsky.render.mesh import Mesh
from lowsky.render.shapes import bodies
from lowsky.render.shapes.bodies import Body
from lowsky.render.shapes.parts import PROUD, axles, bonnet, cab, exhaust, family, mudguards, sized
from lowsky.render.shapes.solids import box, paired, pick, rod, rounded, row

WIDTH = 2.5
FLOOR = 1.25
WHEEL = 0.52  # radius
TANDEM = 1.35  # between the axles of a group


def rigid(body: Body, lengths: tuple[float, float], rng: Generator) -> Mesh:
    length = rng.uniform(*lengths)
    driven = 1 if length < 4.6 else 3 if length > 7.8 and rng.random() < 0.3 else 2
    return Mesh.joined(
        [chassis(rng, length, driven, twin_steer=length > 6.3), body(rng, length, WIDTH).moved(z=FLOOR)]
    )


def light(rng: Generator) -> Mesh:
    """From 2 to 8 tonnes. It is built as wide as a heavy truck, and shrunk."""
    body = pick(
        rng, {bodies.dropside: 4, bodies.tipper: 3, bodies.van_body: 3, bodies.flatbed: 1, bodies.tank: 0.5}
    )
    length = rng.uniform(3.9, 5.6)
    parts = [
        chassis(rng, length, 1, roof=rng.uniform(2.6, 2.8)),
        body(rng, length, WIDTH).moved(z=FLOOR - 0.1),
    ]
    return sized(parts, rng.uniform(0.7, 0.9))


def semi_trailer(rng: Generator) -> Mesh:
    body = pick(
        rng,
        {
            bodies.van_body: 4,
            bodies.tipper: 3,
            bodies.flatbed: 2,
            bodies.dropside: 2,
            bodies.tank: 1.5,
            _low_loader: 1,
        },
    )
    length = rng.uniform(8, 10.5) if body is bodies.tipper else rng.uniform(10.5, 13.6)
    driven, trailing = int(rng.integers(1, 3)), int(rng.integers(2, 4))
    wheel = 0.36 if body is _low_loader else WHEEL
    trailer = [
        body(rng, length, WIDTH).moved(z=FLOOR + 0.05),
        axles([1.4 + n * TANDEM for n in range(trailing)], WIDTH - 0.05, wheel, 0.5),
        box((0.2, length - 2.5), 1.0, (wheel, 2 * wheel), Of.TRIM),
    ]
    towed = Mesh.joined(trailer).moved(x=1.3 - length).turned(yaw=rng.choice([0, rng.normal(0, 14)]))
    frame = 2.2 + driven * 0.9
    return Mesh.joined([chassis(rng, frame, driven, sleeper=True), towed.moved(x=frame - 1.8)])


def dumper(rng: Generator) -> Mesh:
    """An articulated dump truck, hinged at the origin."""
    wheel, width = 0.85, 2.9
    rear = [
        axles([-4.7, -2.9], width, wheel, 0.68, Of.PAINT),
        box((-5.3, 0), 1.1, (0.8, 1.6), Of.TRIM),
        bodies.skip(rng, 5.6, width).moved(-6.3, 0, 1.7),
    ]
    front = [
        axles([1.4], width, wheel, 0.68, Of.PAINT),
        box((0, 3.9), 1.6, (0.8, 1.7), Of.TRIM),
        mudguards((0.3, 2.6), (0.6, width / 2), 1.95, Of.PAINT),
        bonnet(rng, (2.0, 3.9), 1.7, (1.4, 2.5)),
        box((3.7, 4.05), 2.7, (0.9, 1.35), Of.TRIM),
        cab(rng, (0.5, 2.2), 1.6, (1.8, 3.45)),
    ]
    return sized([*rear, Mesh.joined(front).turned(yaw=rng.normal(0, 12))], rng.uniform(0.85, 1.12))


def chassis(
    rng: Generator,
    length: float,
    driven: int,
    *,
    twin_steer: bool = False,
    sleeper: bool = False,
    roof: float = 0,
) -> Mesh:
    """A frame from x = 0 to `length`, with a cab ahead of it."""
    nose = rng.uniform(1.1, 1.8) if rng.random() < 0.22 else 0
    cab_back = length + rng.uniform(0.15, 0.55)
    cab_length = rng.uniform(2.1, 2.4) if sleeper else rng.uniform(1.65, 2.2)
    steer = cab_back + cab_length + (nose - 0.85 if nose else -1.25)
    rear = [(0.8 if sleeper else 0.2 * length) + n * TANDEM for n in range(driven)]
    hub, frame = (
        pick(rng, {Of.STEEL: 2, Of.GALVANISED: 2, Of.PAINT: 1}),
        pick(rng, {Of.TRIM: 5, Of.SECOND: 1}),
    )
    roof = roof or rng.uniform(2.75, 3.2) + 0.3 * sleeper
    parts = [
        axles(rear, WIDTH - 0.04, WHEEL, 0.6, hub),
        axles([steer, steer - 1.8] if twin_steer and not nose else [steer], WIDTH - 0.06, WHEEL, 0.33, hub),
        box((0.1, steer), 0.9, (0.7, FLOOR - 0.08), frame),
        mudguards((rear[0] - 0.7, rear[-1] + 0.7), (0.6, WIDTH / 2 - PROUD), 1.12, Of.TRIM),
        paired(
            box(
                (length - 1.3, length - 0.2),
                (0.55, 1.2),
                (0.45, 1.0),
                pick(rng, {Of.GALVANISED: 1, Of.TRIM: 1}),
            )
        ),
        box((0, 0.12), 2.3, (0.55, 0.75), frame),
        exhaust(cab_back - 0.1, -0.9, (1, roof - rng.uniform(-0.2, 1))),
        _truck_cab(rng, cab_length, roof, nose, spoiler=sleeper and rng.random() < 0.6).moved(x=cab_back),
    ]
    return Mesh.joined(parts)


def _truck_cab(rng: Generator, length: float, roof: float, nose: float, spoiler: bool) -> Mesh:
    """From its back wall at x = 0. `nose` is the length of its bonnet, if it has one."""
    width, rake = rng.uniform(2.2, 2.45) - 0.15 * bool(nose), rng.uniform(0.15, 0.45)
    paint = pick(rng, {Of.PAINT: 3, Of.WHITE: 1})
    sill, eaves, brow, front = roof - 1.0, roof - 0.25, length - rake, length + nose
    door = 0.4 * length
    parts = [
        rounded((0, length), width, (0.85, sill), paint, 0.1),
        box((0, door), width, (sill, eaves), paint, top=((0, door), width - 0.14)),
        box((door, length - 0.03), width - 0.04, (sill, eaves), Of.GLASS, top=((door, brow), width - 0.18)),
        paired(
            rod(
                (length - 0.08, width / 2 - 0.06, sill),
                (brow - 0.04, width / 2 - 0.12, eaves),
                0.07,
                paint,
                4,
            )
        ),
        rounded((0, brow + 0.03), width - 0.12, (eaves, roof), paint, 0.12, 0.14),
        paired(
            box(
                (length - 0.35, length - 0.2),
                (width / 2 + 0.05, width / 2 + 0.32),
                (sill + 0.1, sill + 0.6),
                Of.TRIM,
            )
        ),
        box((front - 0.1, front + PROUD), 1.1 if nose else 1.6, (1.0, sill - 0.35), Of.TRIM),
        rounded((front - 0.5, front + 0.12), 2.42, (0.45, 0.9), pick(rng, {paint: 1, Of.TRIM: 1}), 0.12),
        paired(box((front, front + 0.14), (0.7, 1.05), (0.68, 0.85), Of.GALVANISED)),
    ]
    if nose:
        parts += [
            box((length, front), 1.8, (0.9, sill), paint, top=((length, front - 0.12), 1.3)),
            mudguards((length - 0.1, front), (0.6, 1.22), 1.25, paint),
        ]
    if spoiler:
        parts.append(
            box((0, brow - 0.2), width - 0.4, (roof, roof + 0.5), paint, top=((0, 0.4), width - 0.5))
        )
    elif rng.random() < 0.6:
        hatch = pick(rng, {paint: 2, Of.TRIM: 1.5, Of.GLASS: 1, Of.GALVANISED: 0.5})
        parts.append(
            box(
                (0.3 * brow, 0.7 * brow), rng.uniform(0.5, 0.9), (roof, roof + rng.uniform(0.03, 0.15)), hatch
            )
        )
    else:
        parts.append(row(box(0.08, width - 0.7, (roof, roof + 0.04), paint), (0.3, brow - 0.3), 4))
    if rng.random() < 0.5:  # a sun visor
        parts.append(
            box((brow, brow + 0.25), width - 0.3, (eaves, eaves + 0.06), pick(rng, {Of.TRIM: 2, paint: 1}))
        )
    return Mesh.joined(parts)


def _low_loader(rng: Generator, length: float, width: float) -> Mesh:
    neck, drop = length - 3, -0.45
    ramp = box((-0.1, 0.1), (0.4, width / 2), (drop, rng.uniform(1, 2)), Of.SECOND)
    return Mesh.joined(
        [
            box((0, neck), width + 0.2, (drop - 0.15, drop), Of.SECOND),
            paired(
                box(
                    (0.3, neck - 0.2),
                    (0.35, width / 2 - 0.1),
                    (drop, drop + PROUD),
                    pick(rng, {Of.WOOD: 1, Of.STEEL: 1}),
                )
            ),
            box((neck, neck + 0.4), width, (drop, 0), Of.SECOND),
            box((neck, length), width, (0, 0.2), Of.SECOND),
            paired(ramp),
        ]
    )


KINDS = {
    "tipper": family("truck", 4.5, partial(rigid, bodies.tipper, (4.0, 8.3))),
    "dropside-truck": family("truck", 0.6, partial(rigid, bodies.dropside, (4.5, 9.5))),
    "flatbed-truck": family("truck", 0.5, partial(rigid, bodies.flatbed, (4.5, 9))),
    "box-truck": family("truck", 0.5, partial(rigid, bodies.van_body, (4.5, 9))),
    "tanker": family("truck", 0.4, partial(rigid, bodies.tank, (4.2, 8))),
    "mixer": family("truck", 0.5, partial(rigid, bodies.mixer, (5.3, 7))),
    "light-truck": family("truck", 1.3, light),
    "semi-trailer": family("truck", 1.2, semi_trailer),
    "articulated-dumper": family("truck", 0.5, dumper),
}
