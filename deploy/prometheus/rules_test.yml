# Instances a and b are replicas on one database. Each test expects one alert from the two.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: memory.reappeared
    interval: 1m
    input_series:
      - series: 'forgetwatch_alert_open{job="forgetwatch", instance="a", target="work", type="memory.reappeared"}'
        values: 0 1 0
      - series: 'forgetwatch_alert_open{job="forgetwatch", instance="b", target="work", type="memory.reappeared"}'
        values: 0 1 0
    alert_rule_test:
      - { alertname: ForgetwatchMemoryReappeared, eval_time: 0m, exp_alerts: [] }
      - alertname: ForgetwatchMemoryReappeared
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical, job: forgetwatch, target: work, type: memory.reappeared }
            exp_annotations: { summary: "A forgotten memory came back on work" }
      - { alertname: ForgetwatchMemoryReappeared, eval_time: 2m, exp_alerts: [] }

  - name: memory.lookalike
    interval: 1m
    input_series:
      - series: 'forgetwatch_alert_open{job="forgetwatch", instance="a", target="work", type="memory.lookalike"}'
        values: 0 1 0
      - series: 'forgetwatch_alert_open{job="forgetwatch", instance="b", target="work", type="memory.lookalike"}'
        values: 0 1 0
    alert_rule_test:
      - { alertname: ForgetwatchMemoryLookalike, eval_time: 0m, exp_alerts: [] }
      - alertname: ForgetwatchMemoryLookalike
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: warning, job: forgetwatch, target: work, type: memory.lookalike }
            exp_annotations: { summary: "A memory on work resembles a forgotten one" }
      - { alertname: ForgetwatchMemoryLookalike, eval_time: 2m, exp_alerts: [] }

  - name: target.blind
    interval: 1m
    input_series:
      - series: 'forgetwatch_alert_open{job="forgetwatch", instance="a", target="work", type="target.blind"}'
        values: 0 1 0
      - series: 'forgetwatch_alert_open{job="forgetwatch", instance="b", target="work", type="target.blind"}'
        values: 0 1 0
    alert_rule_test:
      - { alertname: ForgetwatchTargetBlind, eval_time: 0m, exp_alerts: [] }
      - alertname: ForgetwatchTargetBlind
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: warning, job: forgetwatch, target: work, type: target.blind }
            exp_annotations: { summary: "Checks on work are inconclusive" }
      - { alertname: ForgetwatchTargetBlind, eval_time: 2m, exp_alerts: [] }

  - name: target.behind
    interval: 1m
    input_series:
      - series: 'forgetwatch_alert_open{job="forgetwatch", instance="a", target="work", type="target.behind"}'
        values: 0 1 0
      - series: 'forgetwatch_alert_open{job="forgetwatch", instance="b", target="work", type="target.behind"}'
        values: 0 1 0
    alert_rule_test:
      - { alertname: ForgetwatchTargetBehind, eval_time: 0m, exp_alerts: [] }
      - alertname: ForgetwatchTargetBehind
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: warning, job: forgetwatch, target: work, type: target.behind }
            exp_annotations: { summary: "Requests on work are going unchecked" }
      - { alertname: ForgetwatchTargetBehind, eval_time: 2m, exp_alerts: [] }

  - name: purge.due_soon
    interval: 1m
    input_series:
      - series: 'forgetwatch_alert_open{job="forgetwatch", instance="a", target="work", type="purge.due_soon"}'
        values: 0 1 0
      - series: 'forgetwatch_alert_open{job="forgetwatch", instance="b", target="work", type="purge.due_soon"}'
        values: 0 1 0
    alert_rule_test:
      - { alertname: ForgetwatchPurgeDueSoon, eval_time: 0m, exp_alerts: [] }
      - alertname: ForgetwatchPurgeDueSoon
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: warning, job: forgetwatch, target: work, type: purge.due_soon }
            exp_annotations: { summary: "A purge on work is due soon" }
      - { alertname: ForgetwatchPurgeDueSoon, eval_time: 2m, exp_alerts: [] }

  - name: purge.overdue
    interval: 1m
    input_series:
      - series: 'forgetwatch_alert_open{job="forgetwatch", instance="a", target="work", type="purge.overdue"}'
        values: 0 1 0
      - series: 'forgetwatch_alert_open{job="forgetwatch", instance="b", target="work", type="purge.overdue"}'
        values: 0 1 0
    alert_rule_test:
      - { alertname: ForgetwatchPurgeOverdue, eval_time: 0m, exp_alerts: [] }
      - alertname: ForgetwatchPurgeOverdue
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical, job: forgetwatch, target: work, type: purge.overdue }
            exp_annotations: { summary: "A purge on work is overdue" }
      - { alertname: ForgetwatchPurgeOverdue, eval_time: 2m, exp_alerts: [] }

  - name: failed forgets are counted once
    interval: 1m
    input_series:
      - series: 'forgetwatch_requests{job="forgetwatch", instance="a", target="work", state="forget_failed"}'
        values: 3x6 0
      - series: 'forgetwatch_requests{job="forgetwatch", instance="b", target="work", state="forget_failed"}'
        values: 3x6 0
      - series: 'forgetwatch_requests{job="forgetwatch", instance="a", target="work", state="absent"}'
        values: 9x7
      - series: 'forgetwatch_requests{job="forgetwatch", instance="b", target="work", state="absent"}'
        values: 9x7
    alert_rule_test:
      - { alertname: ForgetwatchForgetFailed, eval_time: 4m, exp_alerts: [] }
      - alertname: ForgetwatchForgetFailed
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, job: forgetwatch, target: work }
            exp_annotations: { summary: "Failed forgets on work: 3" }
      - { alertname: ForgetwatchForgetFailed, eval_time: 7m, exp_alerts: [] }

  - name: forgets in an unwatched scope are counted once
    interval: 1m
    input_series:
      - series: 'forgetwatch_unwatched_forgets{job="forgetwatch", instance="a", target="work"}'
        values: 2x6 0
      - series: 'forgetwatch_unwatched_forgets{job="forgetwatch", instance="b", target="work"}'
        values: 2x6 0
    alert_rule_test:
      - { alertname: ForgetwatchUnwatchedForgets, eval_time: 4m, exp_alerts: [] }
      - alertname: ForgetwatchUnwatchedForgets
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, job: forgetwatch, target: work }
            exp_annotations: { summary: "Forgets in an unwatched scope of work: 2" }
      - { alertname: ForgetwatchUnwatchedForgets, eval_time: 7m, exp_alerts: [] }

  - name: undelivered alerts
    interval: 1m
    input_series:
      - series: 'forgetwatch_oldest_undelivered_alert_timestamp_seconds{job="forgetwatch", instance="a", receiver="ops"}'
        values: 0x11 stale
      - series: 'forgetwatch_oldest_undelivered_alert_timestamp_seconds{job="forgetwatch", instance="b", receiver="ops"}'
        values: 0x11 stale
    alert_rule_test:
      - { alertname: ForgetwatchAlertsUndelivered, eval_time: 10m, exp_alerts: [] }
      - alertname: ForgetwatchAlertsUndelivered
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: critical, job: forgetwatch, receiver: ops }
            exp_annotations: { summary: "Alerts have waited over 10 minutes for ops" }
      - { alertname: ForgetwatchAlertsUndelivered, eval_time: 12m, exp_alerts: [] }

  - name: a failed reload names its replica
    interval: 1m
    input_series:
      - series: 'forgetwatch_config_last_reload_successful{job="forgetwatch", instance="a"}'
        values: 1x7
      - series: 'forgetwatch_config_last_reload_successful{job="forgetwatch", instance="b"}'
        values: 0x6 1
    alert_rule_test:
      - { alertname: ForgetwatchReloadFailed, eval_time: 4m, exp_alerts: [] }
      - alertname: ForgetwatchReloadFailed
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, job: forgetwatch, instance: b }
            exp_annotations: { summary: "b refused a new config and runs the old one" }
      - { alertname: ForgetwatchReloadFailed, eval_time: 7m, exp_alerts: [] }

  - name: a lost database names its replica
    interval: 1m
    input_series:
      - series: 'forgetwatch_database_up{job="forgetwatch", instance="a"}'
        values: 1x7
      - series: 'forgetwatch_database_up{job="forgetwatch", instance="b"}'
        values: 0x6 1
    alert_rule_test:
      - { alertname: ForgetwatchDatabaseDown, eval_time: 1m, exp_alerts: [] }
      - alertname: ForgetwatchDatabaseDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, job: forgetwatch, instance: b }
            exp_annotations: { summary: "b cannot use its database" }
      - { alertname: ForgetwatchDatabaseDown, eval_time: 7m, exp_alerts: [] }

  - name: a dead replica is named
    interval: 1m
    input_series:
      - series: 'up{job="forgetwatch", instance="a"}'
        values: 1x7
      - series: 'up{job="forgetwatch", instance="b"}'
        values: 0x6 1
      - series: 'up{job="other", instance="c"}'
        values: 0x7
    alert_rule_test:
      - { alertname: ForgetwatchDown, eval_time: 1m, exp_alerts: [] }
      - alertname: ForgetwatchDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, job: forgetwatch, instance: b }
            exp_annotations: { summary: "b does not answer" }
      - { alertname: ForgetwatchDown, eval_time: 7m, exp_alerts: [] }

  - name: nothing is scraped
    interval: 1m
    input_series:
      - series: 'up{job="other", instance="c"}'
        values: 1x7
      - series: 'up{job="forgetwatch", instance="a"}'
        values: _x7 1
    alert_rule_test:
      - { alertname: ForgetwatchNotScraped, eval_time: 4m, exp_alerts: [] }
      - alertname: ForgetwatchNotScraped
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "Prometheus has no forgetwatch to scrape" }
      - { alertname: ForgetwatchNotScraped, eval_time: 7m, exp_alerts: [] }

  - name: an outage of the daemon, then of its database, resolves nothing
    interval: 1m
    input_series:
      - series: 'up{job="forgetwatch", instance="a"}'
        values: 1 0x28 1x31
      - series: 'forgetwatch_database_up{job="forgetwatch", instance="a"}'
        values: 1 stale _x28 0x29 1 1
      - series: 'forgetwatch_alert_open{job="forgetwatch", instance="a", target="work", type="memory.reappeared"}'
        values: 1 stale _x58 1 0
      - series: 'forgetwatch_requests{job="forgetwatch", instance="a", target="work", state="forget_failed"}'
        values: 3 stale
      - series: 'forgetwatch_unwatched_forgets{job="forgetwatch", instance="a", target="work"}'
        values: 2 stale
    alert_rule_test:
      - alertname: ForgetwatchMemoryReappeared
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, job: forgetwatch, target: work, type: memory.reappeared }
            exp_annotations: { summary: "A forgotten memory came back on work" }
      - alertname: ForgetwatchMemoryReappeared
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: critical, job: forgetwatch, target: work, type: memory.reappeared }
            exp_annotations: { summary: "A forgotten memory came back on work" }
      - alertname: ForgetwatchForgetFailed
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: warning, job: forgetwatch, target: work }
            exp_annotations: { summary: "Failed forgets on work: 3" }
      - alertname: ForgetwatchUnwatchedForgets
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: warning, job: forgetwatch, target: work }
            exp_annotations: { summary: "Forgets in an unwatched scope of work: 2" }
      - { alertname: ForgetwatchMemoryReappeared, eval_time: 61m, exp_alerts: [] }
      - { alertname: ForgetwatchForgetFailed, eval_time: 61m, exp_alerts: [] }

  - name: a dead replica's last word does not outlast a live one's
    interval: 1m
    input_series:
      - series: 'up{job="forgetwatch", instance="a"}'
        values: 1x3
      - series: 'up{job="forgetwatch", instance="b"}'
        values: 1 0x2
      - series: 'forgetwatch_database_up{job="forgetwatch", instance="a"}'
        values: 1x3
      - series: 'forgetwatch_alert_open{job="forgetwatch", instance="a", target="work", type="memory.reappeared"}'
        values: 1 1 0 0
      - series: 'forgetwatch_alert_open{job="forgetwatch", instance="b", target="work", type="memory.reappeared"}'
        values: 1 stale
    alert_rule_test:
      - alertname: ForgetwatchMemoryReappeared
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical, job: forgetwatch, target: work, type: memory.reappeared }
            exp_annotations: { summary: "A forgotten memory came back on work" }
      - { alertname: ForgetwatchMemoryReappeared, eval_time: 2m, exp_alerts: [] }
