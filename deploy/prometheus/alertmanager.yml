route:
  receiver: operator
  group_by: [alertname, job, target]
  group_wait: 0s
  group_interval: 1m
  repeat_interval: 24h

receivers:
  # Until this has a destination, alerts show only on Alertmanager's own page.
  - name: operator
    # webhook_configs:
    #   - url: https://alerts.example.com/hook
