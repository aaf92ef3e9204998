global:
  evaluation_interval: 15s
rule_files: [alerts.yaml]
scrape_config_files: [/var/lib/lowsky/prometheus.yml]  # `lowsky up` writes it
