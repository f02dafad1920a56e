apiVersion: 1
providers:
  - name: forgetwatch
    type: file
    options:
      path: /etc/grafana/dashboards
