# A job is one database. Its replicas all export the same gauges, so these rules take the maximum.
# docs/runbook.md has an entry for each alert. Test with `promtool test rules rules_test.yml`.
groups:
  - name: forgetwatch
    rules:
      # Present while no replica of a job can read the database.
      - record: job:forgetwatch_unreadable:count
        expr: count by (job) (up{job=~"forgetwatch.*"}) unless on (job) forgetwatch_database_up == 1

      # The gauges vanish then. Each of these keeps its last value, so that an outage resolves nothing.
      - record: job_target_type:forgetwatch_alert_open:max
        expr: |
          max by (job, target, type) (forgetwatch_alert_open)
          or (job_target_type:forgetwatch_alert_open:max and on (job) job:forgetwatch_unreadable:count)
      - record: job_target:forgetwatch_failed_forgets:max
        expr: |
          max by (job, target) (forgetwatch_requests{state="forget_failed"})
          or (job_target:forgetwatch_failed_forgets:max and on (job) job:forgetwatch_unreadable:count)
      - record: job_target:forgetwatch_unwatched_forgets:max
        expr: |
          max by (job, target) (forgetwatch_unwatched_forgets)
          or (job_target:forgetwatch_unwatched_forgets:max and on (job) job:forgetwatch_unreadable:count)

      - alert: ForgetwatchMemoryReappeared
        expr: job_target_type:forgetwatch_alert_open:max{type="memory.reappeared"} > 0
        labels: { severity: critical }
        annotations:
          summary: "A forgotten memory came back on {{ $labels.target }}"

      - alert: ForgetwatchMemoryLookalike
        expr: job_target_type:forgetwatch_alert_open:max{type="memory.lookalike"} > 0
        labels: { severity: warning }
        annotations:
          summary: "A memory on {{ $labels.target }} resembles a forgotten one"

      - alert: ForgetwatchTargetBlind
        expr: job_target_type:forgetwatch_alert_open:max{type="target.blind"} > 0
        labels: { severity: warning }
        annotations:
          summary: "Checks on {{ $labels.target }} are inconclusive"

      - alert: ForgetwatchTargetBehind
        expr: job_target_type:forgetwatch_alert_open:max{type="target.behind"} > 0
        labels: { severity: warning }
        annotations:
          summary: "Requests on {{ $labels.target }} are going unchecked"

      - alert: ForgetwatchPurgeDueSoon
        expr: job_target_type:forgetwatch_alert_open:max{type="purge.due_soon"} > 0
        labels: { severity: warning }
        annotations:
          summary: "A purge on {{ $labels.target }} is due soon"

      - alert: ForgetwatchPurgeOverdue
        expr: job_target_type:forgetwatch_alert_open:max{type="purge.overdue"} > 0
        labels: { severity: critical }
        annotations:
          summary: "A purge on {{ $labels.target }} is overdue"

      - alert: ForgetwatchForgetFailed
        expr: job_target:forgetwatch_failed_forgets:max > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Failed forgets on {{ $labels.target }}: {{ $value }}"

      - alert: ForgetwatchUnwatchedForgets
        expr: job_target:forgetwatch_unwatched_forgets:max > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Forgets in an unwatched scope of {{ $labels.target }}: {{ $value }}"

      - alert: ForgetwatchAlertsUndelivered
        expr: time() - min by (job, receiver) (forgetwatch_oldest_undelivered_alert_timestamp_seconds) > 600
        labels: { severity: critical }
        annotations:
          summary: "Alerts have waited over 10 minutes for {{ $labels.receiver }}"

      - alert: ForgetwatchReloadFailed
        expr: forgetwatch_config_last_reload_successful == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} refused a new config and runs the old one"

      - alert: ForgetwatchDatabaseDown
        expr: forgetwatch_database_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot use its database"

      - alert: ForgetwatchDown
        expr: up{job=~"forgetwatch.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: ForgetwatchNotScraped
        expr: absent(up{job=~"forgetwatch.*"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Prometheus has no forgetwatch to scrape"
