# Each alert has an entry of the same name in docs/monitoring.md.
groups:
  - name: roost
    rules:
      - alert: RoostServiceDown
        expr: up == 0 and on (job, instance) last_over_time(roost_ready[1d])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "roost at {{ $labels.instance }} cannot be scraped."
          runbook: docs/monitoring.md#roostservicedown
      - alert: RoostServiceNotReady
        expr: roost_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "roost at {{ $labels.instance }} waits for something; its /readyz says what."
          runbook: docs/monitoring.md#roostservicenotready
      - alert: RoostClusterStale
        expr: max by (cluster) (roost_cluster_fresh) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Nothing moves in {{ $labels.cluster }}: its picture is old or incomplete."
          runbook: docs/monitoring.md#roostclusterstale
      - alert: RoostNoProgress
        expr: >-
          max by (cluster) (roost_due_pods) > 0
          unless on (cluster) sum by (cluster) (increase(roost_moves_total{end="landed"}[15m])) > 0
          unless on (cluster) max by (cluster) (roost_cluster_fresh) == 0
        for: 45m
        labels: {severity: warning}
        annotations:
          summary: "Pods in {{ $labels.cluster }} wait for their turn, and no move lands."
          runbook: docs/monitoring.md#roostnoprogress
      - alert: RoostObjectsSetAside
        expr: sum by (cluster) (max by (cluster, kind) (roost_set_aside_objects)) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Objects in {{ $labels.cluster }} are too odd or too large to read, and may hold pods."
          runbook: docs/monitoring.md#roostobjectssetaside
      - alert: RoostClusterUnattended
        expr: group by (cluster) (last_over_time(roost_cluster_fresh[1h])) unless on (cluster) roost_cluster_fresh
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No rebalancer looks after {{ $labels.cluster }} any more."
          runbook: docs/monitoring.md#roostclusterunattended
      - alert: RoostHubLagging
        expr: max by (cluster) (roost_lag_messages) > 5000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The hub does not keep up with {{ $labels.cluster }}."
          runbook: docs/monitoring.md#roosthublagging
      - alert: RoostClusterNameClash
        expr: max by (cluster) (roost_cluster_name_clash) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Two clusters use the name {{ $labels.cluster }}."
          runbook: docs/monitoring.md#roostclusternameclash
      - alert: RoostMessagesUndecodable
        expr: sum by (cluster) (increase(roost_undecodable_messages_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The hub cannot read some messages from {{ $labels.cluster }}."
          runbook: docs/monitoring.md#roostmessagesundecodable
      - alert: RoostBreakerOpen
        expr: max by (cluster) (roost_breaker_open) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Moves kept going wrong in {{ $labels.cluster }}, so roost has stopped them."
          runbook: docs/monitoring.md#roostbreakeropen
      - alert: RoostMoveStuck
        expr: sum by (cluster) (increase(roost_unreplaced_pods_total[30m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "A pod that roost evicted in {{ $labels.cluster }} got no Ready replacement."
          runbook: docs/monitoring.md#roostmovestuck
      - alert: RoostReleaseOverdue
        expr: max by (cluster) (roost_overdue_releases) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A pod that roost released in {{ $labels.cluster }} was not taken back, and may serve old code."
          runbook: docs/monitoring.md#roostreleaseoverdue
      - alert: RoostMarkOverdue
        expr: max by (cluster) (roost_overdue_marks) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A node in {{ $labels.cluster }} keeps roost's cordon or taint after its operation."
          runbook: docs/monitoring.md#roostmarkoverdue
      - alert: RoostEvictionsForbidden
        expr: max by (cluster) (max_over_time(roost_held_pods{reason="forbidden"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The API server of {{ $labels.cluster }} forbids roost's evictions."
          runbook: docs/monitoring.md#roostevictionsforbidden
      - alert: RoostPausedForADay
        expr: max by (cluster) (roost_cluster_paused) == 1
        for: 1d
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.cluster }} has been paused for a day."
          runbook: docs/monitoring.md#roostpausedforaday
      - alert: RoostPodsNeedSteering
        expr: max by (cluster) (roost_held_pods{reason="needs-steering"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Pods in {{ $labels.cluster }} wait for steering, which is off or broken."
          runbook: docs/monitoring.md#roostpodsneedsteering
      - alert: RoostPolicyRejected
        expr: increase(roost_policy_rejected_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "roost at {{ $labels.instance }} refused a new policy and keeps the old one."
          runbook: docs/monitoring.md#roostpolicyrejected
      - alert: RoostSettingsRejected
        expr: max by (cluster) (roost_settings_rejected) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The settings of {{ $labels.cluster }} cannot be read."
          runbook: docs/monitoring.md#roostsettingsrejected
      - alert: RoostNotificationsFailing
        expr: sum by (receiver) (increase(roost_notifications_total{result!="sent"}[20m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.receiver }} receiver does not take roost's notifications."
          runbook: docs/monitoring.md#roostnotificationsfailing
      - alert: RoostJournalFilling
        expr: >-
          max(roost_journals_bytes{part="used"}) / max(roost_journals_bytes{part="limit"}) > 0.75
          or max(roost_journal_cut) == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "roost's journals are near their size limit, which cuts their history short."
          runbook: docs/monitoring.md#roostjournalfilling
      - alert: RoostDiskFilling
        expr: >-
          roost_database_bytes{part="free"} < 2 * 1024 ^ 3
          and ignoring (part)
          roost_database_bytes{part="free"} < ignoring (part) roost_database_bytes{part="disk"} / 5
          or roost_journals_bytes{part="used"} > ignoring (part) roost_journals_bytes{part="limit"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The database of roost at {{ $labels.instance }} is running out of room."
          runbook: docs/monitoring.md#roostdiskfilling
      - alert: RoostDiskFull
        expr: max by (cluster) (max_over_time(roost_disk_full[2m])) == 1
        labels: {severity: warning}
        annotations:
          summary: "Nothing moves in {{ $labels.cluster }}: the database's disk is full."
          runbook: docs/monitoring.md#roostdiskfull
