apiVersion: 1
providers:
  - name: lowsky
    folder: lowsky
    type: file
    options: {path: /etc/grafana/lowsky}
