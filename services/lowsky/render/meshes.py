"""Machines from a folder of 3D models: GLB files, and folders that each hold a URDF file and its meshes."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.random import Generator

from lowsky.core.errors import LowskyError
from lowsky.core.messages import Floats
from lowsky.render.mesh import Kind, Material, Mesh
from lowsky.render.shapes.parts import family
from lowsky.render.surfaces import Surface, meshes_of

# By the first word of a model's name.
LABELS = {
    "excavator": "excavator",
    "bulldozer": "bulldozer",
    "truck": "truck",
    "dumper": "truck",
    "machine": "machine",
    "car": "car",
    "bus": "car",
}
SHARE = 0.4  # the built-in kinds of a label have 10 between them, and vary far more than one model does
LENGTHS = (1.5, 40.0)  # metres; outside them, a file is in other units
TRACK_HEIGHT = 0.85
POSES = 400  # tried for each jointed model
DEEPEST = 0.8  # metres that a pose may reach below the ground


def kinds_in(folder: Path) -> dict[str, Kind]:
    """A kind for each model whose name starts with a word in LABELS. Other files are passed over."""
    if not folder.is_dir():
        raise LowskyError(f"{folder} isn't a folder")
    kinds = {}
    for path in sorted(folder.iterdir()):
        label = LABELS.get(re.split(r"[^a-z]", path.name.lower())[0])
        if label and (path.is_dir() or path.suffix.lower() == ".glb"):
            kinds[path.name if path.is_dir() else path.stem] = family(
                label, SHARE, partial(_posed, label, *_model(path))
            )
    if not kinds:
        raise LowskyError(
            f"{folder} has no GLB file or URDF folder whose name starts with one of: {', '.join(LABELS)}"
        )
    return kinds


def _posed(label: str, parts: Sequence[Mesh], poses: Floats, rng: Generator) -> Mesh:
    pose = poses[int(len(poses) * rng.random() ** 1.5)]  # the low ones come first, and are the commonest
    moved = (
        Mesh(_placed(part.triangles, place), part.materials, part.parts)
        for part, place in zip(parts, pose, strict=True)
    )
    mesh = Mesh.joined(moved)
    if label in ("excavator", "bulldozer"):  # models have clean, painted tracks
        mesh.materials[mesh.triangles[..., 2].max(axis=1) < TRACK_HEIGHT] = Material.TRACK
    return mesh.scaled(*[rng.uniform(0.88, 1.08)] * 3)


def _placed(points: Floats, place: Floats) -> Floats:
    return np.asarray(points.reshape(-1, 3) @ place[:3, :3].T + place[:3, 3]).reshape(points.shape)


def _model(path: Path) -> tuple[list[Mesh], Floats]:
    """Its rigid parts, and where each is in each pose (poses, parts, 4, 4)."""
    try:
        surfaces, poses = _jointed(path) if path.is_dir() else _rigid(path)
    except LowskyError:
        raise
    except Exception as error:  # the readers raise whatever a broken file happens to cause
        raise LowskyError(f"{path} can't be read as a 3D model: {error}") from error
    if not surfaces:
        raise LowskyError(f"{path} has no triangles")
    points = np.concatenate(
        [_placed(part.corners[..., :3], place) for part, place in zip(surfaces, poses[0], strict=True)]
    )
    length = float(np.ptp(points, axis=(0, 1)).max())
    if not LENGTHS[0] <= length <= LENGTHS[1]:
        raise LowskyError(
            f"{path} is {length:g} m long, not {LENGTHS[0]:g} to {LENGTHS[1]:g} m: save it in metres"
        )
    if not path.is_dir():
        poses = _upright(points) @ poses
    parts = meshes_of(surfaces)
    kept = [n for n, part in enumerate(parts) if len(part.triangles)]
    parts = [parts[n] for n in kept]
    return parts, _standing(parts, poses[:, kept])


def _upright(points: Floats) -> Floats:
    """The turn that puts z up and the length along x. A GLB has y up, unless it plainly stands on z = 0."""
    low, size = points.min(axis=(0, 1)), np.ptp(points, axis=(0, 1))
    _, below_y, below_z = np.abs(low) / np.maximum(size, 0.01)
    x, y, z = (0, 1, 2) if below_z < min(0.1, below_y) else (2, 0, 1)
    axes = np.eye(4, dtype=np.float32)
    return np.stack(
        [axes[x], axes[y], axes[z], axes[3]] if size[x] >= size[y] else [axes[y], -axes[x], axes[z], axes[3]]
    )


def _standing(parts: Sequence[Mesh], poses: Floats) -> Floats:
    """The poses that don't reach deep into the ground, put on z = 0, from the lowest to the tallest."""
    heights = [
        part.triangles.reshape(-1, 3) @ poses[:, n, 2, :3].T + poses[:, n, 2, 3]
        for n, part in enumerate(parts)
    ]
    lows, tops = np.array([z.min(axis=0) for z in heights]), np.max([z.max(axis=0) for z in heights], axis=0)
    ground = lows.max(axis=1).min()  # the lowest part that no pose lifts: a track or a wheel
    depths = ground - lows.min(axis=0)
    order = np.argsort(tops)
    standing: Floats = poses[order[depths[order] <= max(DEEPEST, depths.min())]]
    standing[..., 2, 3] -= ground
    return standing


def _rigid(path: Path) -> tuple[list[Surface], Floats]:
    import trimesh

    scene = trimesh.load_scene(path, file_type="glb")
    surfaces = _surfaces(scene)
    return list(surfaces.values()), np.tile(np.eye(4, dtype=np.float32), (1, len(surfaces), 1, 1))


def _jointed(folder: Path) -> tuple[list[Surface], Floats]:
    robot = _robot(folder)
    scene, rng = robot.scene, np.random.default_rng(0)
    surfaces = _surfaces(scene)
    undo = np.linalg.inv([scene.graph[node][0] for node in surfaces])
    poses = []
    for _ in range(POSES):
        robot.update_cfg({joint.name: _setting(joint, rng) for joint in robot.actuated_joints})
        poses.append([scene.graph[node][0] for node in surfaces] @ undo)
    return list(surfaces.values()), np.array(poses, np.float32)


def _surfaces(scene: Any) -> dict[str, Surface]:
    """By node, each where the scene has it now."""
    surfaces = {}
    for node in sorted(scene.graph.nodes_geometry):
        place, name = scene.graph[node]
        if len(getattr(scene.geometry[name], "faces", ())):
            link = scene.graph.transforms.parents[node]
            surface = surfaces[node] = Surface.of(f"{link} {node} {name}", scene.geometry[name])
            surface.corners[..., :3] = _placed(surface.corners[..., :3], place)
    return surfaces


def _robot(folder: Path) -> Any:
    import yourdfpy

    files = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".urdf")
    if len(files) != 1:
        raise LowskyError(f"{folder} must hold one .urdf file, and has {len(files)}")

    def find(fname: str) -> str:  # yourdfpy would leave a missing part out
        found = str(yourdfpy.filename_handler_magic(fname, dir=str(folder)))
        if not Path(found).is_file():
            raise LowskyError(f"{files[0]} needs {fname}, which is missing")
        return found

    ElementTree.parse(files[0])  # yourdfpy would make what it can of a file that is cut short
    described = yourdfpy.URDF.load(str(files[0]), build_scene_graph=False, load_meshes=False)
    for joint in described.robot.joints:  # yourdfpy can't follow a joint that mimics a mimic
        if (mimic := joint.mimic) and (further := described.joint_map[mimic.joint].mimic):
            mimic.offset += mimic.multiplier * further.offset
            mimic.joint, mimic.multiplier = further.joint, mimic.multiplier * further.multiplier
    return yourdfpy.URDF(described.robot, filename_handler=find)


def _setting(joint: Any, rng: Generator) -> float:
    limit = joint.limit
    free = joint.type == "continuous" or limit is None or None in (limit.lower, limit.upper)
    low, high = (-np.pi, np.pi) if free else (limit.lower, limit.upper)
    at_rest = low <= 0 <= high and rng.random() < 0.4
    return 0.0 if at_rest else float(rng.uniform(low, high))
