from pathlib import Path

import numpy as np
import pytest

from lowsky.core.messages import Event, Finding, Sighting
from lowsky.training.data import Sample
from lowsky.training.evaluation.alerts import Watched, alert_figures, judge_clip
from lowsky.training.evaluation.figures import figures
from lowsky.training.evaluation.worsening import Worsening
from lowsky.training.scores import average_precision

CLASSES = ("drone", "bird")
SMALL, LARGE, ELSEWHERE = (0, 0, 10, 10), (100, 100, 40, 40), (300, 300, 20, 20)


def sample(boxes=(), classes=(), ignored=(), frame=None):
    boxes, ignored = (np.array(some, np.float32).reshape(-1, 4) for some in (boxes, ignored))
    return Sample(Path("a"), frame, (640, 512), boxes, np.array(classes, int), "a", ignored)


def test_figures_worked_out_on_paper():
    found = [
        [Finding("drone", 0.9, (0, 0, 10, 8)), Finding("drone", 0.8, LARGE), Finding("drone", 0.6, SMALL)],
        [Finding("drone", 0.2, SMALL)],
    ]
    result = figures([sample([SMALL, LARGE], [0, 1]), sample([SMALL], [0])], found, CLASSES, 0.5)
    overall, nameless = result["overall"], result["classes_ignored"]
    assert [overall[key] for key in ("objects", "findings", "right", "mean_iou")] == [3, 3, 1, 0.8]
    assert (nameless["precision"], nameless["recall"], nameless["mean_iou"]) == (2 / 3, 2 / 3, 0.9)
    # The drones' precision is 1 up to a recall of a half, and a half from there.
    assert result["by_class"]["drone"]["ap50"] == pytest.approx((51 + 50 / 2) / 101)
    assert overall["ap50"] == pytest.approx(result["by_class"]["drone"]["ap50"] / 2)
    assert result["by_class"]["bird"]["precision"] is None
    assert [row["recall"] for row in result["by_size"].values()] == [0.5, None, 0, None]
    assert result["confusion"]["counts"] == [[1, 0, 1], [1, 0, 0], [1, 0, 0]]
    assert {cut["score"]: cut["recall"] for cut in result["curves"]["by_score"]}[0.2] == 2 / 3


def test_a_finding_in_a_crowd_counts_neither_way():
    found = [[Finding("drone", 0.9, (105, 105, 9, 9)), Finding("drone", 0.8, SMALL)]]
    overall = figures([sample([SMALL], [0], [LARGE])], found, CLASSES, 0.5)["overall"]
    assert (overall["findings"], overall["ap"]) == (1, pytest.approx(1))


def test_no_findings_score_nothing():
    overall = figures([sample([SMALL], [0]), sample()], [[], []], CLASSES, 0.5)["overall"]
    assert [overall[key] for key in ("precision", "recall", "ap50")] == [None, 0, 0]


def test_a_picture_may_hold_more_objects_than_cocos_hundred():
    boxes = [(12 * (n % 15), 12 * (n // 15), 10, 10) for n in range(150)]
    found = [[Finding("drone", 0.9, box) for box in boxes]]
    assert average_precision([sample(boxes, [0] * 150)], found, CLASSES).ap50 == pytest.approx(1)


@pytest.mark.parametrize("seed", range(3))
def test_our_matching_reaches_the_recall_that_pycocotools_does(seed):
    rng = np.random.default_rng(seed)
    truths = rng.uniform((0, 0, 15, 15), (40, 40, 30, 30), (20, 5, 4))
    guesses = np.abs(np.tile(truths, (1, 2, 1)) + rng.normal(0, 3.5, (20, 10, 4)))
    found = [[Finding("drone", rng.random(), tuple(box)) for box in boxes] for boxes in guesses]
    result = figures([sample(boxes, [0] * 5) for boxes in truths], found, CLASSES, 0)
    reached = np.flatnonzero(result["curves"]["precision_by_recall"]["drone"]).max()
    assert result["overall"]["right"] - reached in (0, 1)  # COCO's steps of recall are rounded


def test_an_alert_is_true_only_on_an_object_of_its_class():
    frames = [sample([SMALL, LARGE], [0, 1], frame=n) if n >= 10 else sample(frame=n) for n in range(40)]
    sightings = [
        Sighting(20, 2.0, "drone", 1, box, n) for n, box in enumerate([SMALL, LARGE, ELSEWHERE, SMALL])
    ]
    alerts = [Event("e", "a", n, "drone", 1, 2, 4, when) for n, when in enumerate([2.5, 2.1, 2.2, 3.5])]
    watched = Watched([n / 10 for n in range(40)], sightings, alerts)
    quiet = [sample(frame=n) for n in range(40)]
    clips = [judge_clip(watched, labelled, CLASSES, {"drone"}) for labelled in (frames, quiet)]
    assert (clips[0]["true_at"], clips[0]["false_at"]) == ([2.5], [2.1, 2.2, 3.5])
    total = alert_figures(clips)
    assert [total[key] for key in ("clips_alerted", "quiet_clips_alerted", "median_delay_s")] == [1, 1, 1.5]
    assert total["false_per_hour"] == pytest.approx(7 * 3600 / 8)


@pytest.mark.parametrize(
    ("brightness", "snr_db", "deviation"), [(1, 20, 12), (0.5, 10, 18.97), (0.25, None, 0)]
)
def test_the_noise_has_the_stated_ratio_to_the_dimmed_picture(brightness, snr_db, deviation):
    worse = Worsening(brightness, snr_db).picture(
        np.full((200, 200, 3), 120, np.uint8), np.random.default_rng(0)
    )
    assert (worse.mean(), worse.std()) == pytest.approx((120 * brightness, deviation), rel=0.02)
