apiVersion: 1
providers:
  - name: Strandline
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
