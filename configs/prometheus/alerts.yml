# Alert rules for cairn, scraped as the job "cairn". alerts_test.yml tests them.
groups:
  - name: cairn
    rules:
      - alert: CairnDown
        expr: up{job="cairn"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "cairn at {{ $labels.instance }} does not answer"
          description: "Groups may still run, but nothing restarts or watches them. See cairn manager status."

      - alert: CairnGroupFailed
        expr: cairn_state{status=~"ERROR|BROKEN"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.group }} is {{ $labels.status }} and stays down"
          description: "cairn info {{ $labels.group }} says why. Mend the cause, then cairn start {{ $labels.group }}."

      - alert: CairnGroupAbended
        expr: max without (status, substatus) (cairn_state{status=~"ABENDED|ABORTED"}) == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.group }} abended or was killed, and is not back"
          description: "cairn info {{ $labels.group }} names the record and the rule."

      - alert: CairnGroupFlapping
        expr: cairn_failures >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} has failed {{ $value }} times in a row"
          description: "See cairn report {{ $labels.group }}."

      - alert: CairnGroupSuspended
        expr: max without (status, substatus) (cairn_state{status="SUSPENDED"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.group }} has been suspended for 5 minutes"
          description: "cairn info {{ $labels.group }} says what it waits for."

      - alert: CairnStatusUnknown
        expr: cairn_state_stale == 1 or cairn_status_readable == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The status of {{ $labels.group }} is stale or unreadable"
          description: "Its process may be paused or stuck. See cairn info {{ $labels.group }}."

      - alert: CairnLagHigh
        expr: cairn_lag_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is {{ $value | humanizeDuration }} behind"
          description: "cairn info {{ $labels.group }} says what it waits for."

      - alert: CairnLagCritical
        expr: cairn_lag_seconds > 1800
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.group }} is {{ $value | humanizeDuration }} behind"
          description: "cairn info {{ $labels.group }} says what it waits for."

      - alert: CairnDiscards
        expr: increase(cairn_discards_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} has discarded changes in the last 15 minutes"
          description: "See cairn discards list {{ $labels.group }}."

      - alert: CairnCollisionsHigh
        expr: |
          sum without (op) (rate(cairn_collisions_total[15m]))
          / sum without (op) (rate(cairn_operations_total[15m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the changes to {{ $labels.target_table }} collide"
          description: "The target differs from the source, and HANDLECOLLISIONS in {{ $labels.group }} hides it."

      - alert: CairnSlotRetainsWAL
        expr: cairn_slot_retained_wal_bytes > 10 * 2^30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The slot of {{ $labels.group }} holds back {{ $value | humanize1024 }}B of WAL"
          description: "The source's disk fills until the Extract catches up or is deleted."
