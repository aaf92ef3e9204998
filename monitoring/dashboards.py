"""The four dashboards. Every gateway reports every feed, so those series are never summed."""

import json
from pathlib import Path

from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import GraphDrawStyle

from monitoring.panels import (
    Panel,
    Queries,
    Rows,
    bars,
    board,
    choice,
    figure,
    graph,
    linked_to_feed,
    timeline,
)

FOLDER = Path(__file__).parents[1] / "charts/lowsky/files/dashboards"
HERE = 'namespace=~"$namespace"'
SERVICES = f'job=~"lowsky.*", stage!="", {HERE}'
FEED = f'feed="$feed", {HERE}'
FAULTS = {2: "covered", 3: "blinded", 4: "knocked"}
FEED_STATES = {0: ("down", "red"), 1: ("running", "green")} | {n: (f, "orange") for n, f in FAULTS.items()}


def series(name: str, where: str = HERE) -> str:
    return f"lowsky_{name}{{{where}}}"


def rate(name: str, by: str = "", where: str = HERE) -> str:
    return f"{_sum(by)}(rate({series(name, where)}[$__rate_interval]))"


def total(name: str, where: str = HERE) -> str:
    return f"round(sum(increase({series(name, where)}[$__range])))"


def per_bar(name: str, by: str = "", where: str = HERE) -> str:
    """`increase` would miss what falls between one bar's last scrape and the next one's first."""
    counter = series(name, where)
    return f"{_sum(by)}(clamp_min({counter} - {counter} offset $__interval, 0))"


def quantile(share: float, name: str, span: str = "$__rate_interval") -> str:
    return f"histogram_quantile({share}, sum by (le) (rate({series(f'{name}_bucket')}[{span}])))"


def quantiles(name: str) -> Queries:
    return {"median": quantile(0.5, name), "95th percentile": quantile(0.95, name)}


def mean(name: str) -> str:
    return f"{rate(f'{name}_sum')} / {rate(f'{name}_count')}"


def frames(where: str) -> Queries:
    return {each: rate(f"frames_{each}_total", where=where) for each in ("received", "processed", "shed")}


def shed_share(by: str = "", where: str = HERE) -> str:
    shed, processed = (rate(f"frames_{each}_total", by, where) for each in ("shed", "processed"))
    return f"{shed} / ({shed} + {processed})"


def feed_state(where: str) -> str:
    """One of FEED_STATES."""
    faults = (
        f"""{number} * (max by (feed) ({series("camera_fault", f'fault="{fault}", {where}')}) == 1)"""
        for number, fault in FAULTS.items()
    )
    up = f"max by (feed) ({series('feed_up', where)})"
    return " or ".join([f"{up} == 0", *faults, up])


def _sum(by: str) -> str:
    return f"sum by ({by}) " if by else "sum"


def fleet() -> Dashboard:
    up = f"max by (namespace, feed) ({series('feed_up')})"
    cores = f"sum by (stage) (rate(process_cpu_seconds_total{{{SERVICES}}}[$__rate_interval]))"
    alarms = f'max by (alertname, alertstate) (ALERTS{{alertname=~"Lowsky.*", {HERE}}})'
    rows: Rows = [
        [
            figure("Feeds running", f"sum({up})"),
            figure("Feeds down", f"sum(1 - {up})", bad_from=1),
            figure("Camera faults", f"sum(max by (namespace, feed) ({series('camera_fault')}))", bad_from=1),
            figure("Services down", f"sum(1 - up{{{SERVICES}}})", bad_from=1),
            figure("Frames shed", shed_share(), "percentunit", bad_from=0.1),
            figure("Alerts raised", total("alerts_total")),
        ],
        [linked_to_feed(timeline("Feeds", {"{{feed}}": feed_state(HERE)}, FEED_STATES).height(10))],
        [
            graph("Frames a second", frames(HERE)),
            linked_to_feed(
                graph("Feeds that shed most", {"{{feed}}": f"topk(10, {shed_share('feed')})"}, "percentunit")
            ),
            graph(
                "Lag",
                {"{{stream}}": f"max by (stream) ({series('stream_lag_seconds')})"},
                "s",
                "The gate reads frames, preprocess regions, fusion parcels, and the archive the log.",
            ),
        ],
        [
            graph(
                "Queues",
                {
                    "frames, before the gate": f"sum({series('gate_frames_waiting')})",
                    "batches of {{stream}}": f"max by (stream) ({series('batches_waiting')})",
                },
            ),
            graph(
                "Cores in use",
                {"{{stage}}": cores},
                about="Without Ray's processes, where the models run.",
            ),
            graph(
                "Memory",
                {"{{stage}}": f"sum by (stage) (process_resident_memory_bytes{{{SERVICES}}})"},
                "bytes",
            ),
        ],
        [
            graph("Workers", {"{{stage}}": f"sum by (stage) (up{{{SERVICES}}})"}).decimals(0),
            bars("Dead letters", {"{{stage}}": per_bar("dead_letters_total", "stage")}),
            timeline("Alert rules", {"{{alertname}}, {{alertstate}}": alarms}, {1: (" ", "red")}).no_value(
                ""
            ),
        ],
    ]
    return board("fleet", "fleet", rows)


def feed() -> Dashboard:
    workers = {
        "decoder {{instance}}": f"group by (instance) ({series('frames_received_total', FEED)})",
        "fusion {{instance}}": f"group by (instance) ({series('frames_processed_total', FEED)})",
    }
    rows: Rows = [
        [
            figure("Frames a second", frames(FEED)["received"]),
            figure("Frames shed", shed_share(where=FEED), "percentunit", bad_from=0.1),
            figure("Events", total("feed_events_total", FEED)),
            figure("Alerts", total("feed_alerts_total", FEED)),
        ],
        [timeline("State", {"{{feed}}": feed_state(FEED)}, FEED_STATES).height(4)],
        [graph("Frames a second", frames(FEED)), timeline("Workers", workers, {1: ("has it", "blue")})],
        [
            bars(each.capitalize(), {each: per_bar(f"feed_{each}_total", where=FEED)})
            for each in ("events", "alerts")
        ],
    ]
    return board("feed", "one feed", rows).with_variable(choice("feed", series("feed_up")))


def detector() -> Dashboard:
    def gpu(title: str, query: str, unit: str) -> Panel:
        about = "From NVIDIA's dcgm-exporter, for every GPU that Prometheus knows."
        # The exporter's versions spell it in either way.
        queries = {"{{hostname}}{{Hostname}} GPU {{gpu}}": f"max by (hostname, Hostname, gpu) ({query})"}
        return graph(title, queries, unit, about).no_value("No GPU is scraped")

    replicas = f"max by (model) ({series('detector_replicas')})"
    regions = rate("detector_batch_regions_sum")
    rows: Rows = [
        [
            figure("Replicas", f"sum({replicas})"),
            figure("Models without a replica", f"sum({replicas} == bool 0)", bad_from=1),
            figure("Regions a second", regions),
            figure("Call time, 95th percentile", quantile(0.95, "detector_call_seconds"), "s", bad_from=1),
        ],
        [
            graph("Replicas", {"{{model}}": replicas}).decimals(0),
            graph(
                "Calls in flight",
                {"{{model}}": f"sum by (model) ({series('detector_queued_calls')})"},
                about="Serve adds replicas above three for each.",
            ),
            graph("Call time", quantiles("detector_call_seconds"), "s"),
        ],
        [
            graph("Load, a second", {"regions": regions, "calls": rate("detector_call_seconds_count")}),
            graph(
                "Regions",
                {"in a batch": mean("detector_batch_regions"), "in a frame": mean("regions_per_frame")},
            ),
            graph("Refused calls a second", {"{{code}}": rate("detector_refusals_total", "code")}).no_value(
                "None"
            ),
        ],
        [
            gpu("GPU use", "DCGM_FI_DEV_GPU_UTIL", "percent"),
            gpu("GPU memory", "DCGM_FI_DEV_FB_USED", "mbytes"),
            gpu("GPU temperature", "DCGM_FI_DEV_GPU_TEMP", "celsius"),
            gpu("GPU power", "DCGM_FI_DEV_POWER_USAGE", "watt"),
        ],
    ]
    return board("detector", "detector and GPU", rows)


def events() -> Dashboard:
    backlog = f"max by (outlet) ({series('outlet_backlog_alerts')})"
    busiest = f"topk(10, {per_bar('feed_events_total', 'feed')})"
    archive = {
        "evidence not complete": f"sum({series('archive_backlog_events')})",
        "not in the bucket": f"max({series('archive_unsaved_events')})",
    }
    deliveries = {
        "{{outlet}} sent": per_bar("outlet_sent_total", "outlet"),
        "{{outlet}} failed": per_bar("outlet_failures_total", "outlet"),
    }
    rows: Rows = [
        [
            figure("Events closed", total("closed_events_total")),
            figure("Alerts raised", total("alerts_total")),
            figure(
                "Alert latency, 95th percentile", quantile(0.95, "alert_latency_seconds", "$__range"), "s"
            ),
            figure("Alerts waiting for an outlet", f"sum({backlog})", bad_from=1).no_value("No outlets"),
        ],
        [
            bars("Events, as they close", {"{{label}}": per_bar("closed_events_total", "label")}),
            bars("Alerts, by severity", {"{{severity}}": per_bar("alerts_total", "severity")}),
            linked_to_feed(bars("Feeds with most events", {"{{feed}}": busiest})),
        ],
        [
            graph(
                "Alert latency",
                quantiles("alert_latency_seconds"),
                "s",
                "From the deciding frame to the gateway.",
            ).draw_style(GraphDrawStyle.POINTS),
            graph("Alerts waiting", {"{{outlet}}": backlog}).no_value("No outlets"),
            bars("Deliveries", deliveries).no_value("No outlets"),
        ],
        [
            graph(
                "Events in the archive's hands", archive, about="An open event's evidence is never complete."
            ),
            timeline(
                "Object store",
                {"store": f"min({series('archive_store_up')})"},
                {0: ("away", "red"), 1: ("there", "green")},
            ),
            bars(
                "Events deleted by retention",
                {"events": per_bar("archive_expired_events_total")},
            ),
        ],
    ]
    return board("events", "events", rows, since="24h")


def rendered() -> dict[str, str]:
    """By file name."""
    return {
        f"{make.__name__}.json": json.dumps(make().build(), cls=JSONEncoder, indent=1, sort_keys=True) + "\n"
        for make in (fleet, feed, detector, events)
    }
