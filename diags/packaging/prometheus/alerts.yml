# Alert rules for `ibfabric export`. They assume the job name "infiniband".
groups:
  - name: infiniband
    rules:
      - alert: InfiniBandNotMonitored
        expr: up{job="infiniband"} == 0 or ib_sweep_success == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The exporter on {{ $labels.instance }} is down or cannot see its fabric"

      - alert: InfiniBandSubnetManagers
        expr: ib_master_subnet_managers != 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The fabric of {{ $labels.instance }} has {{ $value }} master subnet managers"

      # A finding is held for three minutes, so that a restart of the exporter resolves no alert.
      - alert: InfiniBandDuplicateAddress
        expr: max_over_time(ib_finding{kind=~"duplicate-.*"}[3m])
        for: 4m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.subject }}: {{ $labels.summary }}"
          description: "It shows at {{ $labels.place }}. For what to do, run: ibfabric explain {{ $labels.rule }}"

      - alert: InfiniBandNodeSilent
        expr: max_over_time(ib_finding{kind="silent-node"}[3m])
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.subject }}: {{ $labels.summary }}"
          description: "It shows at {{ $labels.place }}. For what to do, run: ibfabric explain {{ $labels.rule }}"

      # It needs `ibfabric export --plan`, and fires until the link is back or the plan is changed.
      - alert: InfiniBandLinkDown
        expr: max_over_time(ib_finding{kind="cable-missing"}[3m])
        for: 5m
        annotations:
          summary: "{{ $labels.subject }}: {{ $labels.summary }}"
          description: "It shows at {{ $labels.place }}. For what to do, run: ibfabric explain {{ $labels.rule }}"

      # Without a plan, only the last hours tell which ports should be up.
      - alert: InfiniBandLinkDown
        expr: >-
          ib_port_state{node_type="switch"} == 1 and max_over_time(ib_port_state[6h]) == 4
          unless on (instance) ib_findings{kind="cable-missing"}
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} port {{ $labels.port }} has lost its link to {{ $labels.peer }}"

      # Every kind that has no rule of its own, with the finding's severity.
      - alert: InfiniBandFinding
        expr: >-
          max_over_time(ib_finding{kind!~"duplicate-.*|silent-node|cable-missing|no-sm|multiple-masters|errors|counter-saturated|bit-errors|optics|switch-health|firmware-mismatch"}[3m])
        for: 5m
        annotations:
          summary: "{{ $labels.subject }}: {{ $labels.summary }}"
          description: "It shows at {{ $labels.place }}. For what to do, run: ibfabric explain {{ $labels.rule }}"

      - alert: InfiniBandLinkSlower
        expr: >-
          ib_port_rate_bytes_per_second{node_type="switch"}
          < max_over_time(ib_port_rate_bytes_per_second[1d])
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} port {{ $labels.port }} is slower than it was, on its link to {{ $labels.peer }}"

      - alert: InfiniBandLinkFlapping
        expr: increase(ib_port_link_downed_total{node_type="switch"}[1h]) > 3
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} port {{ $labels.port }} keeps going down on its link to {{ $labels.peer }}"

      - alert: InfiniBandLinkErrors
        expr: >-
          increase(ib_port_symbol_error_total[1h]) > 10
          or increase(ib_port_rcv_errors_total[1h]) > 10
          or increase(ib_port_link_error_recovery_total[1h]) > 3
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} port {{ $labels.port }} has rising errors on its link to {{ $labels.peer }}"

      - alert: InfiniBandCounterSaturated
        expr: ib_port_saturated{counter!~"PortXmitWait|Port(Xmit|Rcv)(Data|Pkts)"} == 1
        for: 1h
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.node }} port {{ $labels.port }} has {{ $labels.counter }} at its ceiling; reset it with perfquery -R"

      - alert: InfiniBandSweepIncomplete
        expr: ib_sweep_failures > 0 unless on (instance) ib_finding{kind="silent-node"}
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot read all {{ $labels.part }}; run ibfabric check"

  # These need `ibfabric export --phy`, and never fire without it. A finding keeps its severity.
  - name: infiniband-phy
    rules:
      # Each reading judges the five minutes before it, and errors come in bursts. So a finding is
      # held for three readings.
      - alert: InfiniBandBitErrors
        expr: max_over_time(ib_finding{kind="bit-errors"}[15m])
        annotations:
          summary: "{{ $labels.subject }}: {{ $labels.summary }}"
          description: "It shows at {{ $labels.place }}. For what to do, run: ibfabric explain {{ $labels.rule }}"

      - alert: InfiniBandOptics
        expr: max_over_time(ib_finding{kind="optics"}[3m])
        for: 10m
        annotations:
          summary: "{{ $labels.subject }}: {{ $labels.summary }}"
          description: "It shows at {{ $labels.place }}. For what to do, run: ibfabric explain {{ $labels.rule }}"

      - alert: InfiniBandSwitchHealth
        expr: max_over_time(ib_finding{kind="switch-health"}[3m])
        annotations:
          summary: "{{ $labels.subject }}: {{ $labels.summary }}"
          description: "It shows at {{ $labels.place }}. For what to do, run: ibfabric explain {{ $labels.rule }}"

      - alert: InfiniBandFirmwareMismatch
        expr: ib_findings{kind="firmware-mismatch"} > 0
        for: 1d
        labels: { severity: info }
        annotations:
          summary: "Devices of one kind at {{ $labels.instance }} run different firmware; run ibfabric inventory"

      - alert: InfiniBandRegistersUnread
        expr: ib_phy_unread_nodes > 0
        for: 1h
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.instance }} cannot read the physical layer of {{ $value }} nodes"
