"""A model bundle: a folder with a manifest, the network as ONNX, and its weights as safetensors."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from lowsky.core.errors import LowskyError

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "weights" / "sky"
MANIFEST, ONNX, WEIGHTS = "manifest.json", "model.onnx", "model.safetensors"


@dataclass(frozen=True)
class Ace:
    """The settings of adaptive contrast enhancement."""

    radius: int = 7
    strength: float = 0.5
    max_gain: float = 4.0


@dataclass(frozen=True)
class Thresholds:
    flying: float = 0.7  # a track is reported while its chance of being a flying thing is above this
    flying_unmoved: float = 0.95  # or above this, until it has moved: most lone specks are lamps and stones
    named: float = 0.4  # below this, its class is unknown
    alert: float = 0.7


@dataclass(frozen=True)
class Manifest:
    classes: tuple[str, ...]
    input: dict[str, int]
    ace: Ace | None
    thresholds: Thresholds
    credits: tuple[str, ...]
    training: dict[str, Any]

    def save(self, bundle: Path) -> None:
        text = json.dumps({"format": FORMAT, **asdict(self)}, indent=2, ensure_ascii=False)
        (bundle / MANIFEST).write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, bundle: Path) -> "Manifest":
        path = bundle / MANIFEST
        try:
            saved = json.loads(path.read_bytes())
            if saved["format"] != FORMAT:
                raise LowskyError(
                    f"{path}: has format {saved['format']}, and this lowsky reads format {FORMAT}"
                )
            return cls(
                classes=tuple(saved["classes"]),
                input=saved["input"],
                ace=Ace(**saved["ace"]) if saved["ace"] else None,
                thresholds=Thresholds(**{name: float(value) for name, value in saved["thresholds"].items()}),
                credits=tuple(saved["credits"]),
                training=saved["training"],
            )
        except OSError as error:
            raise LowskyError(f"{bundle}: not a model bundle ({MANIFEST}: {error.strerror})") from None
        except KeyError as error:
            raise LowskyError(f"{path}: the key {error} is missing") from None
        except (AttributeError, TypeError, ValueError) as error:
            raise LowskyError(f"{path}: not a valid manifest ({error})") from None


def named_bundles(folder: Path | None) -> dict[str, Path]:
    """The models that feeds may name: the shipped one, and each bundle in the folder."""
    found = sorted(path.parent for path in folder.glob(f"[!.]*/{MANIFEST}")) if folder else []
    return {bundle.name: bundle for bundle in [SHIPPED, *found]}


def named_bundle(folder: Path | None, name: str) -> Path:
    bundles = named_bundles(folder)
    if name not in bundles:
        raise LowskyError(f"there is no model named {name!r}; there is {', '.join(bundles)}")
    return bundles[name]
