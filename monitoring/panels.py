"""The few kinds of panel that the dashboards are made of, so that they all look alike."""

from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, statetimeline, timeseries
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models

type Panel = stat.Panel | timeseries.Panel | statetimeline.Panel
type Queries = dict[str, str]  # by legend
type Rows = list[list[Panel]]

SOURCE = styles.DataSourceRef("prometheus", "${datasource}")
COLUMNS = 24
VIEW = "&${datasource:queryparam}&${namespace:queryparam}&${__url_time_range}"  # for a link to keep


def figure(title: str, query: str, unit: str = "short", bad_from: float | None = None) -> stat.Panel:
    """One number, as it is now. It turns red at `bad_from`."""
    steps = [models.Threshold(None, "text")]
    if bad_from is not None:
        steps = [models.Threshold(None, "green"), models.Threshold(bad_from, "red")]
    return (
        _filled(stat.Panel(), title, {title: query}, instant=True)
        .height(4)
        .unit(unit)
        .graph_mode(styles.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .thresholds(dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps))
    )


def graph(title: str, queries: Queries, unit: str = "short", about: str = "") -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True).placement(styles.LegendPlacement.BOTTOM)
    return (
        _filled(timeseries.Panel(), title, queries, about)
        .unit(unit)
        .min(0)
        .fill_opacity(10)
        .legend(legend.display_mode(styles.LegendDisplayMode.LIST))
        .tooltip(common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI))
    )


def bars(title: str, queries: Queries) -> timeseries.Panel:
    """For counts over `$__interval`, so that each thing is in one bar."""
    return (
        graph(title, queries)
        .interval("1m")
        .max_data_points(100)
        .decimals(0)
        .draw_style(styles.GraphDrawStyle.BARS)
        .fill_opacity(80)
        .stacking(common.StackingConfig().mode(styles.StackingMode.NORMAL))
    )


def timeline(title: str, queries: Queries, states: dict[int, tuple[str, str]]) -> statetimeline.Panel:
    """`states` gives each value's name and colour."""
    named = {str(value): models.ValueMappingResult(*look) for value, look in states.items()}
    return (
        _filled(statetimeline.Panel(), title, queries)
        .mappings([models.ValueMap(named)])
        .color_scheme(dashboard.FieldColor().mode(models.FieldColorModeId.FIXED).fixed_color("text"))
        .merge_values(True)
        .legend(common.VizLegendOptions().show_legend(False))
    )


def linked_to_feed[P: Panel](panel: P) -> P:
    url = "/d/lowsky-feed?var-feed=${__field.labels.feed:percentencode}"
    panel.data_links([dashboard.DashboardLink("This feed").url(url + VIEW)])
    return panel


def choice(name: str, series: str) -> dashboard.QueryVariable:
    """A variable that offers the values of the label `name`."""
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(SOURCE)
        .query(f"label_values({series}, {name})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
    )


def board(uid: str, title: str, rows: Rows, since: str = "1h") -> dashboard.Dashboard:
    """The panels of a row share its width."""
    others = dashboard.DashboardLink("lowsky").type(models.DashboardLinkType.DASHBOARDS).tags(["lowsky"])
    # Outside Kubernetes there is no such label, and ".*" matches that too.
    namespace = choice("namespace", 'up{job=~"lowsky.*"}').include_all(True).all_value(".*")
    built = (
        dashboard.Dashboard(f"lowsky: {title}")
        .uid(f"lowsky-{uid}")
        .tags(["lowsky"])
        .time(f"now-{since}", "now")
        .refresh("30s")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .link(others.keep_time(True).include_vars(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Prometheus").type("prometheus"))
        .with_variable(namespace.current(models.VariableOption(text="All", value="$__all")))
    )
    for number, panel in enumerate((each.span(COLUMNS // len(row)) for row in rows for each in row), 1):
        built.with_panel(panel.id(number))
    return built


def _filled[P: Panel](panel: P, title: str, queries: Queries, about: str = "", instant: bool = False) -> P:
    panel.title(title).datasource(SOURCE).height(8)
    if about:
        panel.description(about)
    for ref, (legend, query) in zip(ascii_uppercase, queries.items(), strict=False):
        target = prometheus.Dataquery().ref_id(ref).expr(query).legend_format(legend)
        panel.with_target(target.instant() if instant else target.range())
    return panel
