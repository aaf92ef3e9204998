import numpy as np
import pytest

from lowsky.render.mesh import Material
from lowsky.render.shapes import KINDS, arms, solids

# Metres: the longest side in plan, and the height.
SIZES = {
    "excavator": ((2, 24), (1.9, 18)),
    "bulldozer": ((3.3, 11), (2.1, 5.5)),
    "truck": ((3.7, 21), (1.7, 11.5)),
    "machine": ((2.4, 24), (1.6, 30)),
    "car": ((3.3, 13.3), (1.3, 4)),
}
VEHICLES = [name for name, kind in KINDS.items() if kind.label in SIZES]


def bounds(mesh):
    return np.array([mesh.triangles.min(axis=(0, 1)), mesh.triangles.max(axis=(0, 1))])


def area(mesh):
    a, b, c = mesh.triangles.transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


@pytest.mark.parametrize("name", VEHICLES)
def test_members_differ_and_stand_centred_at_a_true_size(name):
    kind, rng = KINDS[name], np.random.default_rng(1)
    (shortest, longest), (lowest, tallest) = SIZES[kind.label]
    members = [kind.make(rng) for _ in range(10)]
    for mesh in members:
        low, high = bounds(mesh)
        assert len(mesh.triangles) == len(mesh.materials) == len(mesh.parts) <= 4000
        assert low[:2] == pytest.approx(-high[:2], abs=0.01)
        assert shortest <= (high - low)[:2].max() <= longest
        assert lowest <= high[2] <= tallest
        running_gear = mesh.triangles[np.isin(mesh.materials, [Material.RUBBER, Material.TRACK])]
        assert np.abs(running_gear[..., 2]).min() < 0.06
    assert len({round(float(area(mesh)), 2) for mesh in members}) > 8


@pytest.mark.parametrize("name", VEHICLES)
def test_a_seed_gives_the_same_member(name):
    first, second = (KINDS[name].make(np.random.default_rng(2)) for _ in range(2))
    assert np.array_equal(first.triangles, second.triangles)


def test_a_parked_arm_rests_on_the_ground_and_a_loading_one_is_clear_of_it():
    rng = np.random.default_rng(3)
    for _ in range(20):
        # The link behind a curled bucket may dip a little below it.
        assert -0.2 < bounds(arms.arm(rng, 1.9j, 5.7, 2.9, arms.PARKED))[0, 2] < 0.03
        assert bounds(arms.arm(rng, 1.9j, 5.7, 2.9, arms.LOADING))[0, 2] > 1


def test_a_box_fills_its_spans():
    box = solids.box((1, 3), 4, (0, 1), Material.PAINT)
    assert bounds(box).tolist() == [[1, -2, 0], [3, 2, 1]]
    assert area(box) == pytest.approx(28)


@pytest.mark.parametrize("end", [(3, 0, 0), (0, 0, 3), (1, -2, 2)])
def test_a_rod_is_the_same_in_any_direction(end):
    rod = solids.rod((0, 0, 0), end, 0.5, Material.STEEL, sides=64)
    assert area(rod) == pytest.approx(2 * np.pi * 0.5 * (3 + 0.5), rel=0.01)


def test_choices_follow_their_weights():
    rng = np.random.default_rng(4)
    choices = [solids.pick(rng, {"never": 0, "seldom": 1, "often": 3}) for _ in range(1000)]
    assert "never" not in choices
    assert 700 < choices.count("often") < 800
