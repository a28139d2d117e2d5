# Alerts on the metrics of `ibdiag exporter`. Name this file under rule_files in prometheus.yml.
groups:
  - name: ibdiag
    rules:
      - alert: InfinibandExporterBlind
        expr: infiniband_exporter_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot reach the fabric"
          description: Its local port is down or wants a key, or its device is gone. Its log says which; try ibstat there.

      - alert: InfinibandSampleStale
        expr: infiniband_exporter_sample_age_seconds > 4 * infiniband_exporter_interval_seconds + 60
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The sample of {{ $labels.instance }} is {{ $value | humanizeDuration }} old"
          description: Collections take far longer than their interval. See infiniband_exporter_collector_duration_seconds.

      - alert: InfinibandSwitchUnreachable
        expr: infiniband_switch_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "Switch {{ $labels.switch }} ({{ $labels.guid }}) does not answer"
          description: It has hung or lost power, or one of its chips has. Run ibdiag check.

      - alert: InfinibandCountersUnreadable
        expr: infiniband_unreadable_nodes > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} gets no counters from {{ $value }} nodes that are up"
          description: Their errors go unseen. Its port may be a limited member of the partition; its log gives the cause.

      - alert: InfinibandPeerUnreachable
        expr: infiniband_switch_port_peer_unreachable * on (instance, guid) group_left (switch) infiniband_switch_info
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The node on {{ $labels.switch }} port {{ $labels.port }} does not answer"
          description: The link is up, so the node has power. Its firmware or driver may have hung.

      - alert: InfinibandSwitchLinkDown
        expr: >-
          max without (plane) (
          (infiniband_switch_port_up == 0) * on (instance, guid) group_left (switch) infiniband_switch_info
          and on (instance, guid, port, plane) last_over_time(infiniband_switch_uplink_info{uplink_type="SW"}[1h])
          ) unless on (instance, guid, port) infiniband_switch_port_planes_down > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.switch }} port {{ $labels.port }} has lost its link to another switch"
          description: The link was up within the last hour. Check the cable.

      - alert: InfinibandPlaneDown
        expr: >-
          (infiniband_switch_port_planes_down > 0) * on (instance, guid) group_left (switch) infiniband_switch_info
          unless on (instance, guid) infiniband_switch_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.switch }} port {{ $labels.port }} has lost {{ $value }} of its planes"
          description: The link carries on with the others, at a lower rate. Reseat or replace the cable.

      - alert: InfinibandLinkDegraded
        expr: >-
          max without (plane) (
          (infiniband_switch_port_degraded == 1) * on (instance, guid, port, plane) group_left (switch, uplink) infiniband_switch_uplink_info
          ) unless on (instance, guid, port) infiniband_switch_port_planes_down > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.switch }} port {{ $labels.port }}, to {{ $labels.uplink }}, runs below its rate"
          description: Both ends can do better. Reseat or replace the cable.

      - alert: InfinibandLinkFlapping
        expr: (increase(infiniband_switch_port_link_downed_total[30m]) > 3) * on (instance, guid) group_left (switch) infiniband_switch_info
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.switch }} port {{ $labels.port }} went down {{ $value | printf \"%.0f\" }} times in 30 minutes"
          description: A failing cable, or a host that keeps restarting.

      - alert: InfinibandSwitchPortErrors
        expr: >-
          (increase(infiniband_switch_port_symbol_error_total[1h]) + increase(infiniband_switch_port_receive_errors_total[1h]) > 120)
          * on (instance, guid) group_left (switch) infiniband_switch_info
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.switch }} port {{ $labels.port }} had {{ $value | humanize }} symbol and receive errors in an hour"
          description: Clean, reseat or replace the cable.

      - alert: InfinibandAdapterPortErrors
        expr: >-
          (increase(infiniband_hca_port_symbol_error_total[1h]) + increase(infiniband_hca_port_receive_errors_total[1h]) > 120)
          * on (instance, guid) group_left (hca) infiniband_hca_info
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.hca }} port {{ $labels.port }} had {{ $value | humanize }} symbol and receive errors in an hour"
          description: Clean, reseat or replace the cable.

      - alert: InfinibandDiscards
        expr: (rate(infiniband_switch_port_transmit_discards_total[5m]) > 1) * on (instance, guid) group_left (switch) infiniband_switch_info
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.switch }} port {{ $labels.port }} discards {{ $value | humanize }} packets a second"
          description: Its peer does not take packets, or routes lead to a port that is down.

      - alert: InfinibandErrorCounterSaturated
        expr: >-
          infiniband_switch_port_saturated{counter!~"transmit_wait|.*_bytes|.*_packets"}
          or infiniband_hca_port_saturated{counter!~"transmit_wait|.*_bytes|.*_packets"}
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.counter }} of {{ $labels.guid }} port {{ $labels.port }} stands at its maximum"
          description: It shows no further errors until someone resets it, with perfquery -R.
