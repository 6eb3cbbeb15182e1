# Alert rules for `ibfabric export`. They assume the job name "infiniband", and need Prometheus 2.42
# or later. The exporter decides what is a finding, so tune the alerts with its options: --ignore,
# --threshold, --known and --drained.
groups:
  - name: infiniband
    rules:
      # Each alert keeps firing for three minutes, so that restarting the exporter does not clear it.
      - alert: InfiniBandCritical
        expr: ib_finding{severity="critical"}
        for: 5m
        keep_firing_for: 3m
        annotations:
          summary: "{{ $labels.subject }}: {{ $labels.summary }}"
          description: "It shows at {{ $labels.place }}. For what to do, run: ibfabric explain {{ $labels.rule }}"

      # A host that is down is a warning. Raise `for` if your hosts need longer to reboot.
      - alert: InfiniBandWarning
        expr: ib_finding{severity="warning"}
        for: 10m
        keep_firing_for: 3m
        annotations:
          summary: "{{ $labels.subject }}: {{ $labels.summary }}"
          description: "It shows at {{ $labels.place }}. For what to do, run: ibfabric explain {{ $labels.rule }}"

      - alert: InfiniBandSweepFails
        expr: >-
          up{job="infiniband"} == 0
          or ib_sweep_success == 0
          or ib_history_success == 0
          or timestamp(ib_sweep_timestamp_seconds) - ib_sweep_timestamp_seconds > 600
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The exporter on {{ $labels.instance }} is down, cannot finish a sweep, or cannot write its history"
          description: "Read its log there: journalctl -u ibfabric-export"
