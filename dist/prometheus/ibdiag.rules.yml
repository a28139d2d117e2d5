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

  # The exporter judges cables and hardware as `ibdiag check` does, so these rules hold no limits:
  # set those in its --threshold-file. Six minutes are two readings.
  - name: ibdiag-sensors
    rules:
      - alert: InfinibandCableFailing
        expr: >-
          infiniband_switch_port_cable_fault * on (instance, guid) group_left (switch) infiniband_switch_info
          or infiniband_hca_port_cable_fault * on (instance, guid) group_left (hca) infiniband_hca_info
        for: 6m
        labels:
          severity: warning
        annotations:
          summary: "The cable at {{ $labels.switch }}{{ $labels.hca }} port {{ $labels.port }} is failing: {{ $labels.symptom }}"
          description: "Suspect this end{{ with $labels.serial_number }}, serial {{ . }}{{ end }}. ibdiag link gives the readings and what to do."

      - alert: InfinibandHardwareFault
        expr: >-
          (infiniband_switch_hardware_fault == 1) * on (instance, guid) group_left (switch) infiniband_switch_info
          or (infiniband_hca_hardware_fault == 1) * on (instance, guid) group_left (hca) infiniband_hca_info
        for: 6m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.switch }}{{ $labels.hca }} has a fault in its {{ $labels.part }}"
          description: A sensor is too hot, or a fan or a supply has failed. ibdiag inventory tells more.

      - alert: InfinibandChipOverheating
        expr: >-
          (infiniband_switch_hardware_fault == 2) * on (instance, guid) group_left (switch) infiniband_switch_info
          or (infiniband_hca_hardware_fault == 2) * on (instance, guid) group_left (hca) infiniband_hca_info
        labels:
          severity: critical
        annotations:
          summary: "The chip of {{ $labels.switch }}{{ $labels.hca }} is over its own temperature limit"
          description: It shuts down if it gets much hotter. Check its fans, its airflow and the room's cooling.

      - alert: InfinibandPcieDegraded
        expr: (infiniband_hca_pcie_degraded == 1) * on (instance, guid) group_left (hca) infiniband_hca_info
        for: 6m
        labels:
          severity: warning
        annotations:
          summary: "The PCIe link of {{ $labels.hca }} is slower than it could be"
          description: Reseat the card, and check its slot, its riser and the BIOS settings.

      - alert: InfinibandSensorsUnreadable
        expr: >-
          sum without (collector) (
          infiniband_exporter_collect_errors{collector=~"cables|ibswinfo"} + infiniband_exporter_collect_timeouts
          ) > 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} misses {{ $value }} readings of cables and hardware"
          description: Faults there go unseen. Its log gives the cause; a fabric with VS_Keys needs --keys.

      - alert: InfinibandSensorsStale
        expr: >-
          time() - infiniband_exporter_sensors_last_success > 3 * infiniband_exporter_sensor_interval_seconds + 600
          and infiniband_exporter_up == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} gets no readings of cables and hardware"
          description: No device gives them, or the counters leave no time for them. See its log, or raise --interval.
