global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  # One job for each database: list its replicas here. The job's name must start with "forgetwatch".
  - job_name: forgetwatch
    static_configs:
      - targets: ["forgetwatch:9860"]
