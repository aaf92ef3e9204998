"""Turns findings into the figures that are printed, drawn and stored. A figure with no basis is None."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from lowsky.core.messages import Finding
from lowsky.training.data import Sample
from lowsky.training.evaluation.matching import Pair, above, match
from lowsky.training.scores import ANY, SIZES, AveragePrecision, Precision, average_precision

type Record = dict[str, Any]
CUTS = [step / 50 for step in range(1, 50)]
WORST = 10
NO_AP = Precision(None, None)


def figures(
    samples: Sequence[Sample], found: Sequence[Sequence[Finding]], classes: Sequence[str], least_score: float
) -> Record:
    """`found` goes down to a low score, for AP and the curves. The rest counts from `least_score` up."""
    named = average_precision(samples, found, classes)
    nameless = average_precision(samples, found, classes, ignore_classes=True)
    every_pair = match(samples, found, classes, "class")
    pairs = above(every_pair, least_score)
    sure = [[finding for finding in findings if finding.score >= least_score] for findings in found]
    boxed = match(samples, sure, classes, "box")

    by_class = defaultdict(list)
    for pair in pairs:
        by_class[pair.truth or pair.found or ""].append(pair)
    names = [name for name in dict.fromkeys([*classes, *sorted(by_class)]) if name in by_class]
    return {
        "overall": _row(pairs, named),
        "classes_ignored": _row(boxed, nameless),
        "centred": _row(match(samples, sure, classes, "centre"), NO_AP),
        "by_class": {name: _row(by_class[name], named.by_class.get(name, NO_AP)) for name in names},
        "by_size": _by_size(pairs, named),
        "by_size_classes_ignored": _by_size(boxed, nameless),
        "confusion": _confusion(boxed, names),
        "curves": {
            "precision_by_recall": {name: curve.round(4).tolist() for name, curve in named.curves.items()},
            "precision_by_recall_classes_ignored": nameless.curves[ANY].round(4).tolist(),
            "by_score": _by_score(every_pair),
        },
        "worst": _worst(pairs, samples),
    }


def _row(pairs: Sequence[Pair], average: Precision | AveragePrecision) -> Record:
    ious = [pair.iou for pair in pairs if pair.truth and pair.found]
    objects, findings = sum(1 for p in pairs if p.truth), sum(1 for p in pairs if p.found)
    return {
        "objects": objects,
        "findings": findings,
        "right": len(ious),
        **_rates(len(ious), findings, objects),
        "mean_iou": fmean(ious) if ious else None,
        "ap50": average.ap50,
        "ap": average.ap,
    }


def _rates(right: int, findings: int, objects: int) -> Record:
    return {
        "precision": right / findings if findings else None,
        "recall": right / objects if objects else None,
        "f1": 2 * right / (findings + objects) if objects else None,
    }


def _by_size(pairs: Sequence[Pair], average: AveragePrecision) -> Record:
    return {
        size: _row([pair for pair in pairs if low <= pair.side < high], average.by_size[size])
        for size, (low, high) in SIZES.items()
    }


def _confusion(pairs: Sequence[Pair], names: list[str]) -> Record:
    """A row for each labelled class and a column for each found one. The last of both is for nothing."""
    counts = Counter((pair.truth, pair.found) for pair in pairs)
    sides = [*names, None]
    return {"classes": names, "counts": [[counts[truth, found] for found in sides] for truth in sides]}


def _by_score(pairs: Sequence[Pair]) -> list[Record]:
    scores = np.array([pair.score for pair in pairs if pair.found])
    right = np.array([pair.score for pair in pairs if pair.found and pair.truth])
    objects = sum(1 for pair in pairs if pair.truth)
    return [
        {"score": cut, **_rates(int((right >= cut).sum()), int((scores >= cut).sum()), objects)}
        for cut in CUTS
    ]


def _worst(pairs: Sequence[Pair], samples: Sequence[Sample]) -> list[Record]:
    missed = Counter(samples[pair.sample].path for pair in pairs if not pair.found)
    false = Counter(samples[pair.sample].path for pair in pairs if not pair.truth)
    return [
        {"file": str(path), "missed": missed[path], "false": false[path]}
        for path, _ in (missed + false).most_common(WORST)
    ]
