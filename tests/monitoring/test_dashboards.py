import json

from monitoring.dashboards import FOLDER, rendered


def test_the_charts_dashboards_are_current():
    shipped = {path.name: path.read_text() for path in FOLDER.iterdir()}
    assert shipped == rendered(), "run `python -m monitoring`"


def test_no_panel_overlaps_another_or_leaves_the_page():
    for text in rendered().values():
        cells = [
            (at["x"] + x, at["y"] + y)
            for at in (panel["gridPos"] for panel in json.loads(text)["panels"])
            for x in range(at["w"])
            for y in range(at["h"])
        ]
        assert len(cells) == len(set(cells)) and max(cells)[0] == 23
