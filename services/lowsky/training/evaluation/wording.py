"""An evaluation in words and tables, the same in the terminal and on the page."""

from lowsky.core.wording import count, duration
from lowsky.training.evaluation.figures import Record
from lowsky.training.scores import SIZES

type Table = list[list[str]]
COLUMNS = {
    "objects": "objects",
    "findings": "findings",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "mean_iou": "mean IoU",
    "ap50": "AP50",
    "ap": "AP",
}


def scope(result: Record) -> str:
    """What was scored, and under which conditions."""
    asked = result["conditions"]
    terms = [
        f"{count(result['samples'], 'frame' if result['video'] else 'picture')} of {result['data']}",
        "all of it" if result["part"] == "all" else f"the {result['part']} part",
        result["video"] and asked["every"] > 1 and f"one frame in {asked['every']}",
        asked["brightness"] != 1 and f"at {asked['brightness']:g} of the brightness",
        asked["snr_db"] is not None and f"with noise at {asked['snr_db']:g} dB",
        result["least_score"] and f"scores from {result['least_score']:g}",
    ]
    return ", ".join(term for term in terms if term)


def tables(result: Record) -> list[Table]:
    """Each starts with its heading."""
    sections = {
        "overall": {
            "right class": result["overall"],
            "classes ignored": result["classes_ignored"],
            "centre in box, any class": result["centred"],
        },
        "by class": result["by_class"],
        "by size": _sized(result["by_size"]),
        "by size, classes ignored": _sized(result["by_size_classes_ignored"]),
    }
    return [
        [
            [title, *COLUMNS.values()],
            *([name, *(figure(row[key]) for key in COLUMNS)] for name, row in rows.items()),
        ]
        for title, rows in sections.items()
    ]


def alert_lines(alerts: Record) -> list[str]:
    wanted, delay = " or ".join(alerts["alert_on"]) or "nothing", alerts["median_delay_s"]
    return [
        f"Alerted in {alerts['clips_alerted']} of {count(alerts['clips_due'], 'clip')} with {wanted}"
        + ("" if delay is None else f", after a median {delay:.2f} s"),
        f"{count(alerts['false'], 'false alert')} in {duration(alerts['seconds'])}; "
        f"{alerts['quiet_clips_alerted']} of {count(alerts['quiet_clips'], 'other clip')} raised one",
    ]


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def _sized(rows: Record) -> Record:
    def span(low: float, high: float) -> str:
        return f"under {high} px" if not low else f"from {low} px" if high > 1000 else f"{low} to {high} px"

    return {span(*SIZES[size]): row for size, row in rows.items() if row["objects"] or row["findings"]}
