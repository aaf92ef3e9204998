from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from lowsky.core.errors import LowskyError
from lowsky.core.settings import FusionSettings, GateSettings, Settings
from lowsky.core.site import load_site
from lowsky.video.urls import public_name
from tests.fuzzing import assert_read_or_refused

TRIANGLE = ((0, 0), (40, 0), (0, 30.5))
SITE = """
version: 1
gate:
  max_candidates: 12
fusion:
  alert_on: [drone, helicopter]
sources:
  north.mp4:
    gate:
      ignore:
        - [[0, 0], [40, 0], [0, 30.5]]
  "rtsp://10.0.0.*":
    fusion:
      alert_on: []
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("site") / "site.yaml"

    def load(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return load_site(path, public_name)

    return load


def test_an_override_changes_only_its_own_keys_and_sources(load):
    site = load(SITE)
    alerts = FusionSettings(alert_on=("drone", "helicopter"))
    assert site.settings_for("clips/north.mp4") == Settings(
        gate=GateSettings(max_candidates=12, ignore=(TRIANGLE,)), fusion=alerts
    )
    assert site.settings_for("clips/south.mp4") == Settings(
        gate=GateSettings(max_candidates=12), fusion=alerts
    )
    assert site.settings_for("rtsp://10.0.0.7/main").fusion.alert_on == ()


@pytest.mark.parametrize(
    ("pattern", "source", "matches"),
    [
        ("north.mp4", "north.mp4", True),
        ("north.mp4", "/data/north.mp4", True),
        ("./clips/north.mp4", "clips/north.mp4", True),
        ("/data/north.mp4", "/data/north.mp4", True),
        ("north.mp4", "far-north.mp4", False),
        ("IR_*", "val/IR_BIRD.mp4", True),
        ("north/*", "site/north/monday.mp4", True),
        ("cam [1].mp4", "cam [1].mp4", True),
        ("rtsp://cam/live?channel=1", "rtsp://cam/live?channel=1", True),
        ("rtsp://cam/live?channel=1", "rtsp://cam/live?channel=11", False),
        ("rtsp://admin:p@ss@cam/live", "rtsp://cam/live", True),
    ],
)
def test_patterns(load, pattern, source, matches):
    site = load(yaml.safe_dump({"sources": {pattern: {"gate": {"method": "haar"}}}}))
    assert (site.settings_for(source).gate.method == "haar") == matches
    assert site.unmatched([source]) == ([] if matches else [pattern])


def test_later_overrides_win(load):
    site = load(
        "sources: {'*': {gate: {max_candidates: 5, method: haar}}, a.mp4: {gate: {max_candidates: 7}}}"
    )
    assert site.settings_for("a.mp4").gate == GateSettings(method="haar", max_candidates=7)


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "version: 1\ngate:\nsources:\n"])
def test_empty_files_and_sections_mean_the_defaults(load, text):
    assert load(text).settings_for("a.mp4") == Settings()


def test_an_empty_section_in_an_override_keeps_the_common_settings(load):
    site = load("gate: {max_candidates: 5}\nsources:\n  a.mp4:\n    gate:\n")
    assert site.settings_for("a.mp4").gate.max_candidates == 5


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(load, encoding):
    assert load(SITE.replace("\n", "\r\n"), encoding) == load(SITE)


def test_leading_zeros_are_not_octal(load):
    assert load("gate: {max_candidates: 010}").settings_for("a").gate.max_candidates == 10


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gaet: {}", "gaet: unknown key; did you mean gate?"),
        ("gate: {max_candidate: 3}", "gate.max_candidate: unknown key; did you mean max_candidates?"),
        ("gate:\nmethod: haar", "method: method doesn't belong here"),
        ("sources: {a.mp4: {gate: {colour: red}}}", "sources.a.mp4.gate.colour: unknown key"),
        ("gate: {}\ngate: {}", "line 2: gate is given twice"),
        ("sources:\n  a.mp4: {}\n  a.mp4: {}", "line 3: a.mp4 is given twice"),
        ("version: 2", "version: this lowsky reads version 1, not 2"),
        ("gate: {method: sobel}", "gate.method: should be 'contrast' or 'haar'"),
        ("gate: {max_candidates: 0}", "gate.max_candidates: should be from 1 to 1000"),
        ("gate: {max_candidates: yes}", "gate.max_candidates: should be a valid integer"),
        ("gate: {max_candidates: 2.5}", "gate.max_candidates: should be a valid integer"),
        ("gate: {ignore: [[[0, 0], [9, 9]]]}", "gate.ignore[0]: a polygon needs at least 3"),
        ("gate: {ignore: [[[0, 0], [0.5, 0], [1, 1]]]}", "gate.ignore[0]: corners should be pixels"),
        ("gate: {ignore: [[[0, 0], [9, 9], [5]]]}", "gate.ignore[0][2][1]: is missing"),
        ("gate: {ignore: [[[0, 0], [9, 9], [5, nan]]]}", "gate.ignore[0][2][1]: should be a finite number"),
        ("gate: {ignore: [[0, 0], [9, 9], [5, 0]]}", "gate.ignore[0][0]: should be a list"),
        ("fusion: {alert_on: drone}", "fusion.alert_on: should be a list"),
        ("gate: haar", "gate: should hold keys and values"),
        ("sources: [a.mp4]", "sources should hold keys and values"),
        ("- gate", "the file should hold keys and values"),
        ("gate:\n\tmethod: haar", "line 2: not valid YAML: it holds a tab"),
        ('map: {route: "C:\\Users\\line.kml"}', "line 1: not valid YAML: a value with a backslash"),
        ("gate: &loop {ignore: *loop}", "nested too deeply"),
        ("gate: \0", "not UTF-8 text"),
        ("feeds: [north]", "feeds should hold keys and values"),
        ("feed: {}", "feed: unknown key; did you mean feeds?"),
        ("feeds:\n  north:", "feeds.north.url: is missing"),
        ("feeds:\n  north:\n  url: rtsp://cam/1", "feeds.north.url: is missing"),
        ("feeds: {north: clip.mp4}", "feeds.north.url: should be an address"),
        ("feeds: {north: {uri: rtsp://cam/1}}", "feeds.north.uri: unknown key; did you mean url?"),
        ("feeds: {north: {url: rtsp://cam/1, model: [a]}}", "feeds.north.model: should be a model's name"),
        ("feeds: {a: {url: rtsp://cam/1, gate: {method: x}}}", "feeds.a.gate.method: should be 'contrast'"),
        ("feeds: {'': rtsp://cam/1}", "feeds: a feed's id should be 1 to 100 printable"),
        ("feeds:\n  a: rtsp://cam/1\n  a: rtsp://cam/2", "line 3: a is given twice"),
    ],
)
def test_mistakes_are_named_in_one_line(load, text, message):
    with pytest.raises(LowskyError) as raised:
        load(text)
    assert "site.yaml: " in str(raised.value)
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("ending", [": {gate: 3}", ": {}: {"])
def test_a_password_is_never_repeated(load, ending):
    with pytest.raises(LowskyError, match=r"line 2|sources.rtsp://cam/live") as raised:
        load(f"sources:\n  rtsp://admin:hunter2@cam/live{ending}")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "feeds",
    [
        "{URL: {}}",
        "[URL]",
        "{a: {url: [URL]}}",
        "{a: {url: rtsp://cam/1, gate: URL}}",
        "{a: {url: rtsp://cam/1, model: URL}}",
        "{a: {url: admin:hunter2@cam/live}}",
        "{a: {url: rtsp://admin:x,hunter2@cam/live}}",
        "{a: rtsp://admin:x,hunter2@cam/live}",
        "{a: rtsp://admin:x,hunter2,y@cam/live}",
    ],
)
def test_a_feeds_password_is_never_repeated(load, feeds):
    with pytest.raises(LowskyError, match="feeds") as raised:
        load("feeds: " + feeds.replace("URL", "rtsp://admin:hunter2@cam/live"))
    assert "hunter2" not in str(raised.value)


def test_a_feeds_own_settings_go_on_top_of_the_patterns_that_match_its_id_or_address(load):
    feeds = """
feeds:
  007: rtsp://admin:p@ss#1@10.0.0.7/main
  north.mp4:
    url: rtsp://cam/1
    model: night
    gate: {method: haar}
"""
    site = load(SITE + feeds)
    first, second = site.feeds["007"], site.feeds["north.mp4"]
    assert (first.url, first.model) == ("rtsp://admin:p@ss#1@10.0.0.7/main", "")
    assert first.settings == Settings(gate=GateSettings(max_candidates=12), fusion=FusionSettings(()))
    assert (second.model, second.settings.gate) == ("night", GateSettings("haar", 12, (TRIANGLE,)))
    assert site.settings_for("south.mp4") == load(SITE).settings_for("south.mp4")
    assert "p@ss" not in repr(site)


def test_a_missing_file(tmp_path):
    with pytest.raises(LowskyError, match=r"absent\.yaml: No such file"):
        load_site(tmp_path / "absent.yaml", public_name)


words = st.sampled_from(
    [
        "version",
        "sources",
        "feeds",
        "url",
        "rtsp://cam/1",
        "gate",
        "fusion",
        "method",
        "max_candidates",
        "ignore",
        "alert_on",
        "haar",
        "drone",
    ]
)
trees = st.recursive(
    words | st.none() | st.integers(-2, 30) | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(trees)
def test_any_document_is_usable_or_refused_in_one_line(load, tree):
    try:
        site = load(yaml.safe_dump(tree))
    except LowskyError as error:
        assert "\n" not in str(error)
    else:
        assert all(isinstance(site.settings_for(name), Settings) for name in ["a.mp4", *site.overrides])


def test_fuzzed_text_is_usable_or_refused_in_one_line(tmp_path):
    more = """
  mast: &mast {camera: {lat: 47.1, lon: 8, yaw: 9, start: 2026-05-01T12:00:00Z}, map: {route: a.kml}}
  twin: *mast
time_zone: Europe/Berlin
rules: [{name: night, schedule: [{start: "22:00", end: "06:00"}]}]
feeds: {gate: "rtsp://admin:secret@10.0.0.7:554/main"}
"""
    assert_read_or_refused(lambda path: load_site(path, public_name), tmp_path / "a.yaml", SITE + more, 60)


def test_the_example_in_the_manual(load):
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    site, *_, with_feeds = (load(block.split("```")[0]) for block in manual.split("```yaml")[1:])
    assert list(with_feeds.feeds) == ["north-gate", "helipad"]
    assert len(site.settings_for("rtsp://10.0.0.7/main").gate.ignore) == 2
    assert site.settings_for("day/helipad-3.mp4").fusion.alert_on == ("drone",)
