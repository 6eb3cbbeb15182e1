# For `promtool test rules`. alerts.rs plays the exporter's own pages against the same rules.
rule_files:
  - ../../../../diags/packaging/prometheus/alerts.yml

tests:
  - name: a finding stays one alert across a restart, and for as long as it lasts
    interval: 1m
    input_series:
      - series: 'ib_finding{instance="a",kind="cable-missing",severity="warning",rule="r",subject="leaf1 port 2",place="leaf1 port 2 - gpu7 port 1",summary="no link"}'
        values: "1x20 stale 1x400 stale"
    alert_rule_test:
      - { eval_time: 9m, alertname: InfiniBandWarning }
      - eval_time: 21m
        alertname: InfiniBandWarning
        exp_alerts: &missing
          - exp_labels: { instance: a, kind: cable-missing, severity: warning, rule: r, subject: leaf1 port 2, place: leaf1 port 2 - gpu7 port 1, summary: no link }
            exp_annotations: { summary: "leaf1 port 2: no link", description: "It shows at leaf1 port 2 - gpu7 port 1. For what to do, run: ibfabric explain r" }
      - { eval_time: 23m, alertname: InfiniBandWarning, exp_alerts: *missing }
      - { eval_time: 7h, alertname: InfiniBandWarning, exp_alerts: *missing }
      - { eval_time: 7h10m, alertname: InfiniBandWarning }
      - { eval_time: 1h, alertname: InfiniBandCritical }

  - name: each way in which an exporter fails is an alert
    interval: 1m
    input_series:
      - { series: 'up{job="infiniband",instance="down"}', values: "0x30" }
      - { series: 'ib_sweep_success{instance="blind"}', values: "0x30" }
      - { series: 'ib_history_success{instance="full"}', values: "0x30" }
      - { series: 'ib_sweep_timestamp_seconds{instance="stuck"}', values: "0x30" }
      - { series: 'ib_sweep_timestamp_seconds{instance="sound"}', values: "0+60x30" }
      - { series: 'ib_sweep_success{instance="sound"}', values: "1x30" }
    promql_expr_test:
      - eval_time: 20m
        expr: count by (instance) (ALERTS{alertname="InfiniBandSweepFails",alertstate="firing"})
        exp_samples:
          - { labels: '{instance="down"}', value: 1 }
          - { labels: '{instance="blind"}', value: 1 }
          - { labels: '{instance="full"}', value: 1 }
          - { labels: '{instance="stuck"}', value: 1 }
