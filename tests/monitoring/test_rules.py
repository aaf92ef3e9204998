"""promtool plays 20 minutes of a small system, in which one thing at a time goes wrong after ten."""

import subprocess

import pytest
import yaml

from tests.monitoring.prometheus import ROOT, RULES, RULES_FILE
from tests.servers import program

STAGES = "decoder", "gate", "preprocess", "detector", "fusion", "archive", "gateway"
PROCESSED, SHED = (f'lowsky_frames_{each}_total{{feed="north"}}' for each in ("processed", "shed"))
FEED_UP = 'lowsky_feed_up{feed="north", profile="sky"}'
REPLICAS = 'lowsky_detector_replicas{model="sky"}'
OUTLET = 'lowsky_outlet_backlog_alerts{outlet="guards"}'
EVICTED = "lowsky_media_evicted_keys_total"
NORTH = {"feed": "north"}


def up(stage):
    return f'up{{job="lowsky-{stage}", stage="{stage}", instance="a"}}'


def fault(name):
    return f'lowsky_camera_fault{{feed="north", fault="{name}"}}'


def lag(stream):
    return f'lowsky_stream_lag_seconds{{stream="{stream}"}}'


# A value for each half minute. It has the blips that a healthy system has.
HEALTHY = {up(stage): "1x10 0 0 1x28" for stage in STAGES} | {
    'up{job="another", stage="gate"}': "0x40",
    FEED_UP: "1x10 0 1x29",
    PROCESSED: "0+900x40",
    SHED: "0+20x10 800+20x29",
    fault("covered"): "0x10 1 0x29",
    fault("blinded"): "0x40",
    fault("knocked"): "0x40",
    REPLICAS: "0 0 1x38",
    lag("frames"): "0.1x10 2 2 2 0.1x27",
    lag("regions"): "0.01x40",
    lag("file regions"): "20x40",
    lag("log"): "2x10 90 90 2x28",
    OUTLET: "0x10 3 3 3 0x27",
    EVICTED: "7x10 _ 0x28",
    "lowsky_redis_up": "1x10 0 1x29",
    "lowsky_archive_store_up": "1x10 0 0 1x28",
}

# What goes wrong, and the labels and summary of the one alert that it raises.
TROUBLES = {
    "LowskyFeedDown": (
        {FEED_UP: "1x20 0x19", PROCESSED: "0+900x20 18000x19", SHED: "0x40"},
        NORTH | {"profile": "sky"},
        "No frames are coming from north.",
    ),
    "LowskyFeedStalled": (
        {PROCESSED: "0+900x20 18000x19", SHED: "0x40"},
        NORTH,
        "Frames come from north, but none is searched.",
    ),
    "LowskyCameraCovered": ({fault("covered"): "0x20 1x19"}, NORTH, "The camera of north is covered."),
    "LowskyCameraBlinded": ({fault("blinded"): "0x20 1x19"}, NORTH, "The camera of north is blinded."),
    "LowskyCameraKnocked": (
        {fault("knocked"): "0x20 1x19"},
        NORTH,
        "The camera of north points somewhere new.",
    ),
    "LowskyShedding": ({SHED: "0x20 300+300x19"}, NORTH, "north sheds 25% of its frames."),
    "LowskyServiceDown": (
        {up("gate"): "1x20 0x19"},
        {"job": "lowsky-gate", "stage": "gate", "instance": "a"},
        "The gate at a doesn't answer.",
    ),
    "LowskyServiceMissing": (
        {up("fusion"): "1x20 stale"},
        {"stage": "fusion"},
        "There is no fusion to scrape.",
    ),
    "LowskyRedisDown": (
        {"lowsky_redis_up": "1x20 0x19"},
        {},
        "The durable Redis doesn't answer, so no alert is raised.",
    ),
    "LowskyNoReplica": ({REPLICAS: "1x20 0x19"}, {"model": "sky"}, "The model sky has no replica."),
    "LowskyLag": ({lag("regions"): "0x20 2x19"}, {"stream": "regions"}, "Live regions wait 2s to be read."),
    "LowskyArchiveBacklog": ({lag("log"): "2x20 90x19"}, {}, "Evidence is 1m 30s behind its events."),
    "LowskyFootageEvicted": (
        {EVICTED: "0x30 1x9"},
        {},
        "The media Redis is full, and drops footage that evidence may need.",
    ),
    "LowskyStoreDown": ({"lowsky_archive_store_up": "1x20 0x19"}, {}, "The object store takes no evidence."),
    "LowskyOutletFailing": (
        {OUTLET: "0x20 1x19"},
        {"outlet": "guards"},
        "Alerts are waiting for the outlet guards.",
    ),
}


def play(folder, changes, alerts):
    """`alerts` are all that may fire in the 20 minutes, and must be firing at the end."""
    fired = 'count(count_over_time(ALERTS{alertstate="firing"}[20m])) or vector(0)'
    test = {
        "interval": "30s",
        "input_series": [{"series": name, "values": values} for name, values in (HEALTHY | changes).items()],
        "alert_rule_test": [{"eval_time": "20m", **alert} for alert in alerts],
        "promql_expr_test": [{"expr": fired, "eval_time": "20m", "exp_samples": [{"value": len(alerts)}]}],
    }
    file = {"rule_files": [str(RULES_FILE)], "evaluation_interval": "30s", "tests": [test]}
    (folder / "test.yaml").write_text(yaml.safe_dump(file))
    command = [program("promtool"), "test", "rules", folder / "test.yaml"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_healthy_system_fires_nothing(tmp_path):
    play(tmp_path, {}, [])


@pytest.mark.parametrize("name", RULES)
def test_each_rule_fires_for_its_trouble_and_no_other_does(tmp_path, name):
    changes, labels, summary = TROUBLES[name]
    annotations = {"summary": summary, "runbook": f"docs/runbook.md#{name.lower()}"}
    alert = {"exp_labels": labels | RULES[name]["labels"], "exp_annotations": annotations}
    play(tmp_path, changes, [{"alertname": name, "exp_alerts": [alert]}])


def test_the_runbook_has_a_section_for_each_rule():
    lines = (ROOT / "docs/runbook.md").read_text().splitlines()
    assert [line[3:] for line in lines if line.startswith("## ")] == list(RULES)
