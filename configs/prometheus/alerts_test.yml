# promtool test rules alerts_test.yml.
rule_files: [alerts.yml]
tests:
  # One missed scrape is no outage.
  - interval: 1m
    input_series:
      - {series: 'up{job="cairn",instance="db1"}', values: 1 0 1 0x9}
    alert_rule_test:
      - {eval_time: 1m, alertname: CairnDown, exp_alerts: []}
      - eval_time: 6m
        alertname: CairnDown
        exp_alerts:
          - exp_labels: {severity: critical, job: cairn, instance: db1}
            exp_annotations:
              summary: "cairn at db1 does not answer"
              description: "Groups may still run, but nothing restarts or watches them. See cairn manager status."

  # A group that stays down pages at once; one stopped by hand does not.
  - interval: 1m
    input_series:
      - {series: 'cairn_state{group="rep1",status="BROKEN"}', values: 0 1}
      - {series: 'cairn_state{group="rep2",status="STOPPED"}', values: 1 1}
    alert_rule_test:
      - {eval_time: 0m, alertname: CairnGroupFailed, exp_alerts: []}
      - eval_time: 1m
        alertname: CairnGroupFailed
        exp_alerts:
          - exp_labels: {severity: critical, group: rep1, status: BROKEN}
            exp_annotations:
              summary: "rep1 is BROKEN and stays down"
              description: "cairn info rep1 says why. Mend the cause, then cairn start rep1."

  # A restart that works pages nobody.
  - interval: 1m
    input_series:
      - {series: 'cairn_state{group="rep1",status="ABENDED"}', values: 1 0 0 1 1 0 0}
      - {series: 'cairn_state{group="rep1",status="ABORTED"}', values: 0 0 0 0 0 1 1}
      - {series: 'cairn_failures{group="rep1"}', values: 1 1 1 2 2 3 3}
    alert_rule_test:
      - {eval_time: 4m, alertname: CairnGroupAbended, exp_alerts: []}
      - {eval_time: 4m, alertname: CairnGroupFlapping, exp_alerts: []}
      - eval_time: 6m
        alertname: CairnGroupAbended
        exp_alerts:
          - exp_labels: {severity: critical, group: rep1}
            exp_annotations:
              summary: "rep1 abended or was killed, and is not back"
              description: "cairn info rep1 names the record and the rule."
      - eval_time: 6m
        alertname: CairnGroupFlapping
        exp_alerts:
          - exp_labels: {severity: warning, group: rep1}
            exp_annotations:
              summary: "rep1 has failed 3 times in a row"
              description: "See cairn report rep1."

  # A suspension counts as one while its cause changes.
  - interval: 1m
    input_series:
      - {series: 'cairn_state{group="rep1",status="SUSPENDED",substatus="STORAGE"}', values: 1 1 1 0 0 0}
      - {series: 'cairn_state{group="rep1",status="SUSPENDED",substatus="DISCONNECTED"}', values: 0 0 0 1 1 1}
    alert_rule_test:
      - {eval_time: 4m, alertname: CairnGroupSuspended, exp_alerts: []}
      - eval_time: 5m
        alertname: CairnGroupSuspended
        exp_alerts:
          - exp_labels: {severity: critical, group: rep1}
            exp_annotations:
              summary: "rep1 has been suspended for 5 minutes"
              description: "cairn info rep1 says what it waits for."

  # A paused process.
  - interval: 1m
    input_series:
      - {series: 'cairn_state_stale{group="rep1"}', values: 0 1x5}
      - {series: 'cairn_status_readable{group="rep1"}', values: 1x6}
    alert_rule_test:
      - {eval_time: 1m, alertname: CairnStatusUnknown, exp_alerts: []}
      - eval_time: 4m
        alertname: CairnStatusUnknown
        exp_alerts:
          - exp_labels: {severity: critical, group: rep1}
            exp_annotations:
              summary: "The status of rep1 is stale or unreadable"
              description: "Its process may be paused or stuck. See cairn info rep1."

  # Lag that rises with the clock.
  - interval: 1m
    input_series:
      - {series: 'cairn_lag_seconds{group="rep1"}', values: 0+60x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: CairnLagHigh, exp_alerts: []}
      - eval_time: 11m
        alertname: CairnLagHigh
        exp_alerts:
          - exp_labels: {severity: warning, group: rep1}
            exp_annotations:
              summary: "rep1 is 11m 0s behind"
              description: "cairn info rep1 says what it waits for."
      - {eval_time: 35m, alertname: CairnLagCritical, exp_alerts: []}
      - eval_time: 36m
        alertname: CairnLagCritical
        exp_alerts:
          - exp_labels: {severity: critical, group: rep1}
            exp_annotations:
              summary: "rep1 is 36m 0s behind"
              description: "cairn info rep1 says what it waits for."

  # One discard is enough, and the alert ends by itself.
  - interval: 1m
    input_series:
      - {series: 'cairn_discards_total{group="rep1"}', values: 0x4 1x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: CairnDiscards, exp_alerts: []}
      - eval_time: 6m
        alertname: CairnDiscards
        exp_alerts:
          - exp_labels: {severity: warning, group: rep1}
            exp_annotations:
              summary: "rep1 has discarded changes in the last 15 minutes"
              description: "See cairn discards list rep1."
      - {eval_time: 25m, alertname: CairnDiscards, exp_alerts: []}

  # A table that mostly collides, beside one that seldom does.
  - interval: 1m
    input_series:
      - {series: 'cairn_operations_total{group="rep1",target_table="public.t",op="update"}', values: 0+100x30}
      - {series: 'cairn_collisions_total{group="rep1",target_table="public.t",op="update"}', values: 0+90x30}
      - {series: 'cairn_operations_total{group="rep1",target_table="public.u",op="update"}', values: 0+100x30}
      - {series: 'cairn_collisions_total{group="rep1",target_table="public.u",op="update"}', values: 0+1x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: CairnCollisionsHigh, exp_alerts: []}
      - eval_time: 20m
        alertname: CairnCollisionsHigh
        exp_alerts:
          - exp_labels: {severity: warning, group: rep1, target_table: public.t}
            exp_annotations:
              summary: "90% of the changes to public.t collide"
              description: "The target differs from the source, and HANDLECOLLISIONS in rep1 hides it."

  # A slot that holds a gibibyte more each minute.
  - interval: 1m
    input_series:
      - {series: 'cairn_slot_retained_wal_bytes{group="ext1"}', values: 0+1073741824x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: CairnSlotRetainsWAL, exp_alerts: []}
      - eval_time: 21m
        alertname: CairnSlotRetainsWAL
        exp_alerts:
          - exp_labels: {severity: warning, group: ext1}
            exp_annotations:
              summary: "The slot of ext1 holds back 21GiB of WAL"
              description: "The source's disk fills until the Extract catches up or is deleted."
