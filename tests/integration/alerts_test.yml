# For `promtool test rules`. Its clock starts at 0.
rule_files: [../../monitoring/alerts.yml]
evaluation_interval: 1h
tests:
  - interval: 1h
    input_series:
      - { series: 'fabricmark_host_state{instance="a",host="bad",state="faulty"}', values: 1+0x800 }
      - { series: 'fabricmark_host_state{instance="a",host="good",state="faulty"}', values: 0+0x800 }
      - { series: 'fabricmark_host_state{instance="b",host="open",state="faulty"}', values: 0+0x800 }
      - { series: 'fabricmark_host_state{instance="b",host="open",state="not_cleared"}', values: 1+0x800 }
      - { series: 'fabricmark_host_state{instance="a",host="good",state="not_cleared"}', values: 1+0x24 0+0x775 }
      - { series: 'fabricmark_link_state{instance="c",switch="l1",port="1",peer_switch="s1",peer_port="2",state="faulty"}', values: 1+0x24 0+0x775 }
      - { series: 'fabricmark_findings{instance="a",severity="fail"}', values: 1+0x800 }
      - { series: 'fabricmark_findings{instance="b",severity="fail"}', values: 1+0x800 }
      - { series: 'fabricmark_findings{instance="c",severity="fail"}', values: 1+0x24 0+0x775 }
      - { series: 'fabricmark_host_evidence_timestamp_seconds{host="busy"}', values: 0+0x800 }
      - { series: 'fabricmark_host_evidence_timestamp_seconds{host="good"}', values: 0+3600x800 }
      - { series: fabricmark_last_run_timestamp_seconds, values: 0+0x100 }
    alert_rule_test:
      - eval_time: 2h
        alertname: FabricmarkHostFaulty
        exp_alerts:
          - exp_labels: { instance: a, host: bad, state: faulty, severity: critical }
            exp_annotations:
              summary: bad is faulty
              description: "`fabricmark show` on the result files gives the finding and its next step."
      - eval_time: 2h
        alertname: FabricmarkLinkFaulty
        exp_alerts:
          - exp_labels: { instance: c, switch: l1, port: "1", peer_switch: s1, peer_port: "2", state: faulty, severity: critical }
            exp_annotations: { summary: The link l1 1 -> s1 2 is faulty }
      - { eval_time: 30h, alertname: FabricmarkLinkFaulty }
      - eval_time: 2h
        alertname: FabricmarkFailureWithoutFaultyPart
        exp_alerts:
          - exp_labels: { instance: b, severity: critical }
            exp_annotations: { summary: A failure stands that is no single host's or link's }
      - { eval_time: 20h, alertname: FabricmarkHostNotCleared }
      - eval_time: 80h
        alertname: FabricmarkHostNotCleared
        exp_alerts:
          - exp_labels: { instance: b, host: open, state: not_cleared, severity: warning }
            exp_annotations: { summary: open has not been cleared for three days }
      - { eval_time: 29d, alertname: FabricmarkHostNotTested }
      - eval_time: 31d
        alertname: FabricmarkHostNotTested
        exp_alerts:
          - exp_labels: { host: busy, severity: info }
            exp_annotations: { summary: busy has not been tested for 30 days }
      - { eval_time: 70h, alertname: FabricmarkNoRecentRun }
      - eval_time: 80h
        alertname: FabricmarkNoRecentRun
        exp_alerts: &no_run
          - exp_labels: { severity: warning }
            exp_annotations: { summary: The metrics show no run in the last three days }
      # By then the metrics are gone.
      - { eval_time: 200h, alertname: FabricmarkNoRecentRun, exp_alerts: *no_run }
