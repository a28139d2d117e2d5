# For `promtool test rules`: which series make the alerts fire.
rule_files: [../../../dist/prometheus/ibdiag.rules.yml]
evaluation_interval: 1m
tests:
  - name: a limited member gets one alert, and none that calls a switch dead
    interval: 1m
    input_series:
      - series: infiniband_unreadable_nodes{instance="mon"}
        values: 0 280+0x20 0+0x5
      - series: infiniband_switch_up{instance="mon",guid="0x1",switch="leaf"}
        values: 1+0x30
    alert_rule_test:
      - {eval_time: 5m, alertname: InfinibandCountersUnreadable}
      - eval_time: 15m
        alertname: InfinibandCountersUnreadable
        exp_alerts:
          - exp_labels: {severity: warning, instance: mon}
            exp_annotations:
              summary: mon gets no counters from 280 nodes that are up
              description: Their errors go unseen. Its port may be a limited member of the partition; its log gives the cause.
      - {eval_time: 15m, alertname: InfinibandSwitchUnreachable}
      - {eval_time: 25m, alertname: InfinibandCountersUnreadable}

  - name: planes
    interval: 1m
    input_series:
      - series: infiniband_switch_info{instance="mon",guid="0x1",switch="leaf",lid="1"}
        values: 1+0x30
      - series: infiniband_switch_port_planes_down{instance="mon",guid="0x1",port="2"}
        values: 0+0x30
      - series: infiniband_switch_port_planes_down{instance="mon",guid="0x1",port="3"}
        values: 0 1+0x30
      - series: infiniband_switch_port_degraded{instance="mon",guid="0x1",port="2",plane="1"}
        values: 1+0x30
      - series: infiniband_switch_uplink_info{instance="mon",guid="0x1",port="2",plane="1",switch="leaf",uplink="gpu"}
        values: 1+0x30
      - series: infiniband_switch_uplink_info{instance="mon",guid="0x1",port="2",plane="2",switch="leaf",uplink="gpu"}
        values: 1+0x30
      - series: infiniband_switch_port_degraded{instance="mon",guid="0x1",port="2",plane="2"}
        values: 1+0x30
      # Port 3 loses one plane, and port 4 its cable.
      - series: infiniband_switch_port_degraded{instance="mon",guid="0x1",port="3",plane="1"}
        values: 0 1+0x30
      - series: infiniband_switch_uplink_info{instance="mon",guid="0x1",port="3",plane="1",switch="leaf",uplink="spine",uplink_type="SW"}
        values: 1+0x30
      - series: infiniband_switch_port_up{instance="mon",guid="0x1",port="3",plane="2"}
        values: 1 0+0x30
      - series: infiniband_switch_uplink_info{instance="mon",guid="0x1",port="3",plane="2",switch="leaf",uplink="spine",uplink_type="SW"}
        values: 1 stale
      - series: infiniband_switch_port_up{instance="mon",guid="0x1",port="4",plane="1"}
        values: 1 0+0x30
      - series: infiniband_switch_uplink_info{instance="mon",guid="0x1",port="4",plane="1",switch="leaf",uplink="spine",uplink_type="SW"}
        values: 1 stale
      - series: infiniband_switch_port_up{instance="mon",guid="0x1",port="4",plane="2"}
        values: 1 0+0x30
      - series: infiniband_switch_uplink_info{instance="mon",guid="0x1",port="4",plane="2",switch="leaf",uplink="spine",uplink_type="SW"}
        values: 1 stale
      # A switch that has lost a chip has an alert of its own.
      - series: infiniband_switch_info{instance="mon",guid="0x2",switch="other",lid="2"}
        values: 1+0x30
      - series: infiniband_switch_up{instance="mon",guid="0x2",switch="other"}
        values: 0+0x30
      - series: infiniband_switch_port_planes_down{instance="mon",guid="0x2",port="1"}
        values: 1+0x30
    alert_rule_test:
      - eval_time: 30m
        alertname: InfinibandSwitchLinkDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: mon, guid: "0x1", switch: leaf, port: "4"}
            exp_annotations:
              summary: leaf port 4 has lost its link to another switch
              description: The link was up within the last hour. Check the cable.
      - eval_time: 30m
        alertname: InfinibandPlaneDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: mon, guid: "0x1", switch: leaf, port: "3"}
            exp_annotations:
              summary: leaf port 3 has lost 1 of its planes
              description: The link carries on with the others, at a lower rate. Reseat or replace the cable.
      - eval_time: 30m
        alertname: InfinibandLinkDegraded
        exp_alerts:
          - exp_labels: {severity: warning, instance: mon, guid: "0x1", switch: leaf, port: "2", uplink: gpu}
            exp_annotations:
              summary: leaf port 2, to gpu, runs below its rate
              description: Both ends can do better. Reseat or replace the cable.

  - name: a verdict alerts from its second reading, and readings alone never do
    interval: 1m
    input_series:
      - series: infiniband_switch_info{instance="mon",guid="0x1",switch="leaf",lid="1"}
        values: 1+0x30
      - series: infiniband_hca_info{instance="mon",guid="0x2",hca="gpu",lid="2"}
        values: 1+0x30
      - series: infiniband_switch_port_cable_fault{instance="mon",guid="0x1",port="9",symptom="dim_lane",serial_number="X1"}
        values: 2+0x30
      - series: infiniband_hca_port_cable_fault{instance="mon",guid="0x2",port="1",symptom="bit_errors"}
        values: 1+0x30
      # For one reading only.
      - series: infiniband_switch_port_cable_fault{instance="mon",guid="0x1",port="10",symptom="hot"}
        values: 1+0x4 stale
      # A new link, a module that does not measure, and a switch in a chassis.
      - series: infiniband_switch_port_symbol_ber{instance="mon",guid="0x1",port="3"}
        values: 0.000001+0x30
      - series: infiniband_switch_port_module_rx_power_dbm{instance="mon",guid="0x1",port="4",lane="0"}
        values: -40+0x30
      - series: infiniband_switch_fan_rpm{instance="mon",guid="0x1",fan="1"}
        values: 0+0x30
    alert_rule_test:
      - {eval_time: 4m, alertname: InfinibandCableFailing}
      - {eval_time: 20m, alertname: InfinibandHardwareFault}
      - eval_time: 7m
        alertname: InfinibandCableFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: mon, guid: "0x1", switch: leaf, port: "9", symptom: dim_lane, serial_number: X1}
            exp_annotations:
              summary: "The cable at leaf port 9 is failing: dim_lane"
              description: Suspect this end, serial X1. ibdiag link gives the readings and what to do.
          - exp_labels: {severity: warning, instance: mon, guid: "0x2", hca: gpu, port: "1", symptom: bit_errors}
            exp_annotations:
              summary: "The cable at gpu port 1 is failing: bit_errors"
              description: Suspect this end. ibdiag link gives the readings and what to do.

  - name: hardware
    interval: 1m
    input_series:
      - series: infiniband_switch_info{instance="mon",guid="0x1",switch="leaf",lid="1"}
        values: 1+0x30
      - series: infiniband_hca_info{instance="mon",guid="0x2",hca="gpu",lid="2"}
        values: 1+0x30
      - series: infiniband_hca_info{instance="mon",guid="0x3",hca="sound",lid="3"}
        values: 1+0x30
      - series: infiniband_switch_hardware_fault{instance="mon",guid="0x1",part="supply1"}
        values: 1+0x30
      - series: infiniband_hca_hardware_fault{instance="mon",guid="0x2",part="sensor0"}
        values: 2+0x30
      - series: infiniband_hca_pcie_degraded{instance="mon",guid="0x2"}
        values: 1+0x30
      - series: infiniband_hca_pcie_degraded{instance="mon",guid="0x3"}
        values: 0+0x30
    alert_rule_test:
      - eval_time: 1m
        alertname: InfinibandChipOverheating
        exp_alerts:
          - exp_labels: {severity: critical, instance: mon, guid: "0x2", hca: gpu, part: sensor0}
            exp_annotations:
              summary: The chip of gpu is over its own temperature limit
              description: It shuts down if it gets much hotter. Check its fans, its airflow and the room's cooling.
      - eval_time: 10m
        alertname: InfinibandHardwareFault
        exp_alerts:
          - exp_labels: {severity: warning, instance: mon, guid: "0x1", switch: leaf, part: supply1}
            exp_annotations:
              summary: leaf has a fault in its supply1
              description: A sensor is too hot, or a fan or a supply has failed. ibdiag inventory tells more.
      - eval_time: 10m
        alertname: InfinibandPcieDegraded
        exp_alerts:
          - exp_labels: {severity: warning, instance: mon, guid: "0x2", hca: gpu}
            exp_annotations:
              summary: The PCIe link of gpu is slower than it could be
              description: Reseat the card, and check its slot, its riser and the BIOS settings.

  - name: sensors that stay unread alert, unless the exporter is blind altogether
    interval: 1m
    input_series:
      - series: infiniband_exporter_up{instance="mon"}
        values: 1+0x70 0+0x10
      - series: infiniband_exporter_sensor_interval_seconds{instance="mon"}
        values: 300+0x80
      - series: infiniband_exporter_sensors_last_success{instance="mon"}
        values: 0+60x10 600+0x70
      - series: infiniband_exporter_collect_errors{instance="mon",collector="cables"}
        values: 1+0x70
      - series: infiniband_exporter_collect_timeouts{instance="mon",collector="cables"}
        values: 2+0x70
      - series: infiniband_exporter_collect_errors{instance="mon",collector="switch"}
        values: 5+0x70
      - series: infiniband_exporter_collect_timeouts{instance="mon",collector="switch"}
        values: 5+0x70
    alert_rule_test:
      - {eval_time: 40m, alertname: InfinibandSensorsStale}
      - eval_time: 60m
        alertname: InfinibandSensorsStale
        exp_alerts:
          - exp_labels: {severity: warning, instance: mon}
            exp_annotations:
              summary: mon gets no readings of cables and hardware
              description: No device gives them, or the counters leave no time for them. See its log, or raise --interval.
      - {eval_time: 75m, alertname: InfinibandSensorsStale}
      - eval_time: 65m
        alertname: InfinibandSensorsUnreadable
        exp_alerts:
          - exp_labels: {severity: info, instance: mon}
            exp_annotations:
              summary: mon misses 3 readings of cables and hardware
              description: Faults there go unseen. Its log gives the cause; a fabric with VS_Keys needs --keys.
