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
