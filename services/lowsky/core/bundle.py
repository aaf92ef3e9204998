"""A model bundle: a folder with a manifest, the network as ONNX, and its weights as safetensors.

An ONNX file that Ultralytics exported stands for a bundle, with a manifest made from its metadata.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from lowsky.core import ultralytics
from lowsky.core.errors import LowskyError

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "weights" / "sky"
SHIPPED_STILL = SHIPPED.with_name("still")  # the model for video needs motion to do its best
SHIPPED_PATROL = SHIPPED.with_name("patrol")
GROUND_MM = range(1, 10_001)
SIDES = range(8, 4097)  # of a picture model's input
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
    box: float = 0.5  # in a picture, a box with a lower score is dropped

    def at(self, sensitivity: float) -> Thresholds:
        """They stand as they are at 0.5. At 0 and 1, their odds are four times as high and as low."""
        gain = 4 ** (1 - 2 * sensitivity)
        flying, unmoved, alert = (
            chance * gain / (1 + chance * (gain - 1))
            for chance in (self.flying, self.flying_unmoved, self.alert)
        )
        # Or a thing that is sure enough to alert could still be `unknown`.
        return Thresholds(flying, unmoved, min(self.named, alert), alert, self.box)


@dataclass(frozen=True)
class Manifest:
    classes: tuple[str, ...]
    input: dict[str, int]
    ace: Ace | None
    thresholds: Thresholds
    credits: tuple[str, ...]
    training: dict[str, Any]
    # What the network answers: a candidate and its past, one patch, or every box in a picture.
    kind: Literal["region", "patch", "boxes"] = "region"
    network: dict[str, Any] = field(default_factory=dict)  # what rebuilds it in PyTorch

    @property
    def fixed_wh(self) -> tuple[int, int] | None:
        """The one size of picture that a network of boxes takes, if it doesn't take any."""
        return (self.input["width"], self.input["height"]) if "width" in self.input else None

    @property
    def ground_m(self) -> float | None:
        """The ground that one pixel should cover, for a network that learned things at their true size."""
        return self.input["ground_mm"] / 1000 if "ground_mm" in self.input else None

    def check_profile(self, profile: str) -> None:
        if profile == "patrol" and self.kind != "boxes":
            raise LowskyError(
                f"the patrol profile needs a model that finds boxes in pictures, not a {self.kind} model"
            )

    def save(self, bundle: Path) -> None:
        text = json.dumps({"format": FORMAT, **asdict(self)}, indent=2, ensure_ascii=False)
        (bundle / MANIFEST).write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, bundle: Path) -> Manifest:
        manifest = cls._of_export(bundle) if bundle.is_file() else cls._of_folder(bundle)
        if fault := manifest._fault():
            raise LowskyError(f"{bundle}: {fault}")
        return manifest

    @classmethod
    def _of_export(cls, path: Path) -> Manifest:
        classes, taken, credits = ultralytics.read_export(path)
        thresholds = Thresholds(box=ultralytics.LEAST_SCORE, alert=ultralytics.SURE_SCORE)
        return cls(classes, taken, None, thresholds, credits, {}, "boxes")

    @classmethod
    def _of_folder(cls, bundle: Path) -> Manifest:
        path = bundle / MANIFEST
        try:
            saved = json.loads(path.read_bytes())
            if saved["format"] != FORMAT:
                raise LowskyError(
                    f"{path}: has format {saved['format']}, and this lowsky reads format {FORMAT}"
                )
            return cls(
                classes=tuple(saved["classes"]),
                input={name: int(value) for name, value in saved["input"].items()},
                ace=Ace(**saved["ace"]) if saved["ace"] else None,
                thresholds=Thresholds(**{name: float(value) for name, value in saved["thresholds"].items()}),
                credits=tuple(saved["credits"]),
                training=saved["training"],
                kind=saved["kind"],
                network=saved["network"],
            )
        except OSError as error:
            raise LowskyError(f"{bundle}: not a model bundle ({MANIFEST}: {error.strerror})") from None
        except KeyError as error:
            raise LowskyError(f"{path}: the key {error} is missing") from None
        except (AttributeError, TypeError, ValueError) as error:
            raise LowskyError(f"{path}: not a valid manifest ({error})") from None

    def _fault(self) -> str | None:
        if self.kind not in ("region", "patch", "boxes"):
            return f"its kind should be region, patch or boxes (found {self.kind!r})"
        if not self.classes:
            return "it names no class"
        if not all(0 <= value <= 1 for value in asdict(self.thresholds).values()):
            return "its thresholds should be from 0 to 1"
        needed = {"region": [], "patch": ["size"], "boxes": ["size", "stride"]}[self.kind]
        for key in needed + (["width", "height"] if "width" in self.input else []):
            if (found := self.input.get(key)) not in SIDES:
                return f"its input's {key} should be from {SIDES[0]} to {SIDES[-1]} (found {found})"
        if (found := self.input.get("ground_mm", GROUND_MM[0])) not in GROUND_MM:
            return f"its input's ground_mm should be from {GROUND_MM[0]} to {GROUND_MM[-1]} (found {found})"
        return None


def model_for(profile: str) -> Path:
    """The shipped model that a profile uses unless another is named."""
    return SHIPPED_PATROL if profile == "patrol" else SHIPPED


def named_bundles(folder: Path | None) -> dict[str, Path]:
    """The models that feeds may name: those shipped, and the folder's bundles and ONNX files."""
    bundles = {bundle.name: bundle for bundle in (SHIPPED, SHIPPED_STILL, SHIPPED_PATROL) if bundle.exists()}
    if folder:
        bundles |= {path.stem: path for path in sorted(folder.glob("[!.]*.onnx")) if path.is_file()}
        bundles |= {path.parent.name: path.parent for path in sorted(folder.glob(f"[!.]*/{MANIFEST}"))}
    return bundles


def named_bundle(folder: Path | None, name: str) -> Path:
    bundles = named_bundles(folder)
    if name not in bundles:
        raise LowskyError(f"there is no model named {name!r}; there is {', '.join(bundles)}")
    return bundles[name]
