# Prometheus rules for the metrics of `fabricmark show --prometheus`. List this file under rule_files.
groups:
  - name: fabricmark
    rules:
      - alert: FabricmarkHostFaulty
        expr: fabricmark_host_state{state="faulty"} == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.host }} is faulty"
          description: "`fabricmark show` on the result files gives the finding and its next step."

      - alert: FabricmarkLinkFaulty
        expr: fabricmark_link_state{state="faulty"} == 1
        labels: { severity: critical }
        annotations:
          summary: "The link {{ $labels.switch }} {{ $labels.port }} -> {{ $labels.peer_switch }} {{ $labels.peer_port }} is faulty"

      # A fault of a switch, a rail or the whole cluster makes no host or link faulty.
      - alert: FabricmarkFailureWithoutFaultyPart
        expr: >-
          fabricmark_findings{severity="fail"} > 0
          unless on (job, instance) fabricmark_host_state{state="faulty"} == 1
          unless on (job, instance) fabricmark_link_state{state="faulty"} == 1
        labels: { severity: critical }
        annotations:
          summary: "A failure stands that is no single host's or link's"

      - alert: FabricmarkHostNotCleared
        expr: fabricmark_host_state{state="not_cleared"} == 1
        for: 3d
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.host }} has not been cleared for three days"

      - alert: FabricmarkHostNotTested
        expr: time() - fabricmark_host_evidence_timestamp_seconds > 30 * 86400
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.host }} has not been tested for 30 days"

      - alert: FabricmarkNoRecentRun
        expr: time() - fabricmark_last_run_timestamp_seconds > 3 * 86400 or absent(fabricmark_last_run_timestamp_seconds)
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "The metrics show no run in the last three days"
