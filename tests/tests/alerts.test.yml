# For `promtool test rules`.
rule_files:
  - ../../diags/packaging/prometheus/alerts.yml

tests:
  - name: a planned link stays an alert across a restart, and for as long as it is down
    interval: 1m
    input_series:
      - series: 'ib_finding{instance="a",kind="cable-missing",severity="warning",rule="r",subject="leaf1 port 2",place="leaf1 port 2 - gpu7 port 1",summary="no link"}'
        values: "1x20 stale 1x400 stale"
      - series: 'ib_findings{instance="a",kind="cable-missing"}'
        values: "1x20 stale 1x400 0x20"
      - series: 'ib_port_state{instance="a",node="leaf1",node_type="switch",port="2"}'
        values: "4 1x19 stale 1x400 4x20"
    alert_rule_test:
      - eval_time: 22m
        alertname: InfiniBandLinkDown
        exp_alerts: &missing
          - exp_labels: { instance: a, kind: cable-missing, severity: warning, rule: r, subject: leaf1 port 2, place: leaf1 port 2 - gpu7 port 1, summary: no link }
            exp_annotations: { summary: "leaf1 port 2: no link", description: "It shows at leaf1 port 2 - gpu7 port 1. For what to do, run: ibfabric explain r" }
      - { eval_time: 15m, alertname: InfiniBandLinkDown, exp_alerts: *missing }
      - { eval_time: 7h, alertname: InfiniBandLinkDown, exp_alerts: *missing }
      - { eval_time: 7h10m, alertname: InfiniBandLinkDown }
      - { eval_time: 15m, alertname: InfiniBandFinding }

  - name: without a plan, a port that was Active is missed
    interval: 1m
    input_series:
      - series: 'ib_port_state{instance="a",node="leaf1",node_type="switch",port="2",peer="gpu7"}'
        values: "4 1x20"
      - series: 'ib_port_state{instance="a",node="leaf1",node_type="switch",port="3"}'
        values: "1x21"
    alert_rule_test:
      - eval_time: 10m
        alertname: InfiniBandLinkDown
        exp_alerts:
          - exp_labels: { instance: a, node: leaf1, node_type: switch, port: "2", peer: gpu7, severity: warning }
            exp_annotations: { summary: leaf1 port 2 has lost its link to gpu7 }

  - name: a hung leaf is one alert, which names it
    interval: 1m
    input_series:
      - series: 'ib_finding{instance="a",kind="silent-node",severity="critical",rule="r",subject="leaf9",place="leaf9",summary="no answer"}'
        values: "1x30"
      - { series: 'ib_port_peer_silent{instance="a",node="spine1",port="9"}', values: "1x30" }
      - { series: 'ib_port_peer_silent{instance="a",node="spine2",port="9"}', values: "1x30" }
      - { series: 'ib_sweep_failures{instance="a",part="topology"}', values: "2x30" }
    alert_rule_test:
      - eval_time: 20m
        alertname: InfiniBandNodeSilent
        exp_alerts:
          - exp_labels: { instance: a, kind: silent-node, severity: critical, rule: r, subject: leaf9, place: leaf9, summary: no answer }
            exp_annotations: { summary: "leaf9: no answer", description: "It shows at leaf9. For what to do, run: ibfabric explain r" }
    promql_expr_test:
      - { expr: count(ALERTS), eval_time: 20m, exp_samples: [{ value: 1 }] }

  - name: any other finding alerts unless it is brief, and so does each of the other rules
    interval: 1m
    input_series:
      - { series: 'ib_finding{instance="a",kind="link-width",severity="warning"}', values: "1x90" }
      - { series: 'ib_finding{instance="a",kind="port-not-active",severity="critical"}', values: "_x65 1 stale" }
      - { series: 'ib_finding{instance="a",kind="duplicate-lid",severity="critical"}', values: "1x90" }
      - { series: 'ib_sweep_success{instance="b"}', values: "0x90" }
      - { series: 'ib_master_subnet_managers{instance="a"}', values: "2x90" }
      - { series: 'ib_sweep_failures{instance="a",part="counters"}', values: "1x90" }
      - { series: 'ib_port_rate_bytes_per_second{node_type="switch"}', values: "50 25x90" }
      - { series: 'ib_port_link_downed_total{node_type="switch"}', values: "0+1x90" }
      - { series: 'ib_port_rcv_errors_total{node_type="switch"}', values: "0+1x90" }
      - { series: 'ib_port_saturated{counter="SymbolErrorCounter"}', values: "1x90" }
      - { series: 'ib_port_saturated{counter="PortXmitWait"}', values: "1x90" }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="InfiniBandFinding"}', value: 1 }
          - { labels: '{alertname="InfiniBandDuplicateAddress"}', value: 1 }
          - { labels: '{alertname="InfiniBandNotMonitored"}', value: 1 }
          - { labels: '{alertname="InfiniBandSubnetManagers"}', value: 1 }
          - { labels: '{alertname="InfiniBandSweepIncomplete"}', value: 1 }
          - { labels: '{alertname="InfiniBandLinkSlower"}', value: 1 }
          - { labels: '{alertname="InfiniBandLinkFlapping"}', value: 1 }
          - { labels: '{alertname="InfiniBandLinkErrors"}', value: 1 }
          - { labels: '{alertname="InfiniBandCounterSaturated"}', value: 1 }

  - name: a fault of the physical layer is one alert, which names its place
    interval: 1m
    input_series:
      - series: 'ib_finding{kind="bit-errors",severity="critical",rule="r",subject="leaf1 port 2",place="leaf1 port 2 - gpu7 port 1",summary="errors"}'
        values: "1x4 stale _x9 1x4 stale"
      - series: 'ib_finding{kind="optics",severity="warning",rule="r",subject="leaf1 port 3",place="leaf1 port 3",summary="dim"}'
        values: "1x90"
      - series: 'ib_finding{kind="switch-health",severity="critical",rule="r",subject="leaf2",place="leaf2",summary="too hot"}'
        values: "1x90"
    alert_rule_test:
      - eval_time: 12m
        alertname: InfiniBandBitErrors
        exp_alerts:
          - exp_labels: { kind: bit-errors, severity: critical, rule: r, subject: leaf1 port 2, place: leaf1 port 2 - gpu7 port 1, summary: errors }
            exp_annotations: { summary: "leaf1 port 2: errors", description: "It shows at leaf1 port 2 - gpu7 port 1. For what to do, run: ibfabric explain r" }
      - { eval_time: 40m, alertname: InfiniBandBitErrors }
      - { eval_time: 5m, alertname: InfiniBandOptics }
      - eval_time: 12m
        alertname: InfiniBandOptics
        exp_alerts:
          - exp_labels: { kind: optics, severity: warning, rule: r, subject: leaf1 port 3, place: leaf1 port 3, summary: dim }
            exp_annotations: { summary: "leaf1 port 3: dim", description: "It shows at leaf1 port 3. For what to do, run: ibfabric explain r" }
      - eval_time: 1m
        alertname: InfiniBandSwitchHealth
        exp_alerts:
          - exp_labels: { kind: switch-health, severity: critical, rule: r, subject: leaf2, place: leaf2, summary: too hot }
            exp_annotations: { summary: "leaf2: too hot", description: "It shows at leaf2. For what to do, run: ibfabric explain r" }
    promql_expr_test:
      - { expr: count(ALERTS), eval_time: 18m, exp_samples: [{ value: 3 }] }

  - name: mixed firmware and unread registers alert only when they last
    interval: 5m
    input_series:
      - { series: 'ib_finding{instance="a",kind="firmware-mismatch",severity="warning"}', values: "1x20" }
      - { series: 'ib_findings{instance="a",kind="firmware-mismatch"}', values: "1x20" }
      - { series: 'ib_findings{instance="b",kind="firmware-mismatch"}', values: "0x20" }
      - { series: 'ib_phy_unread_nodes{instance="a"}', values: "2x20" }
      - { series: 'ib_phy_unread_nodes{instance="b"}', values: "0x20" }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 50m }
      - expr: count by (alertname, alertstate, instance) (ALERTS)
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="InfiniBandFirmwareMismatch",alertstate="pending",instance="a"}', value: 1 }
          - { labels: '{alertname="InfiniBandRegistersUnread",alertstate="firing",instance="a"}', value: 1 }
