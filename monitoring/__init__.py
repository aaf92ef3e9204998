"""The source of the Grafana dashboards. `python -m monitoring` writes them into the chart."""
