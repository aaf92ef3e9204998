import numpy as np
import pytest

from lowsky.core.errors import LowskyError
from lowsky.render.mesh import Material
from lowsky.render.meshes import kinds_in

trimesh = pytest.importorskip("trimesh")
pytest.importorskip("yourdfpy")

DIGGER = """<robot name="digger">
  <link name="base"><visual><origin xyz="0 0 0.5"/><geometry><box size="3 2 1"/></geometry></visual></link>
  <link name="bucket"><visual><origin xyz="2 0 0"/><geometry>{}</geometry></visual></link>
  <joint name="lift" type="revolute">
    <parent link="base"/><child link="bucket"/><origin xyz="1 0 1.5"/><axis xyz="0 -1 0"/>
    <limit lower="-1.5" upper="0.5" effort="1" velocity="1"/>
  </joint>
</robot>"""


def block(size, centre, colour):
    mesh = trimesh.creation.box(size).apply_translation(centre)
    mesh.visual = trimesh.visual.TextureVisuals(
        material=trimesh.visual.material.PBRMaterial(baseColorFactor=colour)
    )
    return mesh


def lorry():
    """8 m long, 2 m wide and 3 m high, standing on z = 0."""
    return trimesh.Scene(
        {
            "body": block((8, 2, 2), (0, 0, 2), (230, 120, 0, 255)),
            "frame": block((7, 1, 0.5), (0, 0, 0.75), (10, 10, 10, 255)),
            "Tyres": block((1, 2, 1), (2, 0, 0.5), (200, 200, 200, 255)),
            "screen": block((0.1, 1.8, 0.8), (3.9, 0, 2.5), (255, 255, 255, 60)),
        }
    )


def member(folder):
    (kind,) = kinds_in(folder).values()
    return kind.make(np.random.default_rng(0))


def digger(folder, geometry='<box size="4 0.2 0.2"/>'):
    (folder / "excavator-a").mkdir()
    (folder / "excavator-a/model.urdf").write_text(DIGGER.format(geometry))


def test_the_first_word_gives_the_label_and_other_files_are_passed_over(tmp_path):
    for name in ["Dumper 2.GLB", "bus.glb", "drone.glb", "cart.glb", "truck-licence.txt"]:
        lorry().export(tmp_path / name, file_type="glb")
    assert {name: kind.label for name, kind in kinds_in(tmp_path).items()} == {
        "Dumper 2": "truck",
        "bus": "car",
    }


def test_materials_come_from_colours_and_names(tmp_path):
    lorry().export(tmp_path / "truck.glb")
    materials = member(tmp_path).materials.tolist()
    assert sorted(materials) == sorted([Material.PAINT, Material.TRIM, Material.RUBBER, Material.GLASS] * 12)


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2), (0, 2, 1), (1, 2, 0)])
def test_a_model_stands_upright_whether_y_or_z_was_up(tmp_path, axes):
    lorry().apply_transform(np.eye(4)[[*axes, 3]]).export(tmp_path / "truck.glb")
    mesh = member(tmp_path)
    assert np.ptp(mesh.triangles, axis=(0, 1)) == pytest.approx([8, 2, 3], rel=0.17)
    assert mesh.triangles[mesh.materials == Material.RUBBER][..., 2].min() == pytest.approx(0, abs=1e-4)


def test_a_fine_model_is_simplified_and_keeps_its_form(tmp_path):
    trimesh.creation.icosphere(5, radius=2).export(tmp_path / "machine.glb")
    mesh = member(tmp_path)
    assert 1000 < len(mesh.triangles) <= 10_000
    assert np.ptp(mesh.triangles, axis=(0, 1)) == pytest.approx([4, 4, 4], rel=0.17)


def test_joints_move_within_their_limits_and_not_deep_into_the_ground(tmp_path):
    digger(tmp_path)
    kind, rng = kinds_in(tmp_path)["excavator-a"], np.random.default_rng(0)
    heights = np.array([kind.make(rng).triangles[..., 2].ravel() for _ in range(60)])
    assert -1 < heights.min() < -0.2
    assert 2.5 < heights.max() < 1.14 * (1.6 + 4 * np.sin(0.5))


@pytest.mark.parametrize(
    ("fill", "message"),
    [
        (lambda folder: folder.rmdir(), "isn't a folder"),
        (lambda folder: None, "has no GLB file or URDF folder"),
        (lambda folder: (folder / "truck.glb").write_bytes(b""), "truck.glb can't be read"),
        (
            lambda folder: (folder / "car.glb").write_bytes(lorry().export(file_type="glb")[:900]),
            "car.glb can't be read",
        ),
        (lambda folder: lorry().scaled(1000).export(folder / "truck.glb"), "8000 m long.*metres"),
        (lambda folder: trimesh.PointCloud(np.eye(3)).export(folder / "bus.glb"), "has no triangles"),
        (lambda folder: (folder / "truck").mkdir(), "must hold one .urdf file"),
        (lambda folder: digger(folder, '<mesh filename="arm.glb"/>'), "needs arm.glb, which is missing"),
        (lambda folder: digger(folder, '<box size="1 1 1">'), "excavator-a can't be read"),
    ],
)
def test_bad_models_are_refused_with_the_cause(tmp_path, fill, message):
    fill(tmp_path)
    with pytest.raises(LowskyError, match=message):
        kinds_in(tmp_path)


def test_real_models_load_at_their_true_sizes(shared, tmp_path):
    heights = {"bulldozer-d37": 2.9, "truck-semi.glb": 4.6}
    for name in heights:
        (tmp_path / name).symlink_to(shared / "data/meshes" / name)
    for kind, height in zip(kinds_in(tmp_path).values(), heights.values(), strict=True):
        mesh = kind.make(np.random.default_rng(0))
        assert mesh.triangles[..., 2].max() == pytest.approx(height, rel=0.17)
        assert len(mesh.triangles) <= 10_000
        assert {Material.PAINT, Material.GLASS} <= set(mesh.materials)
