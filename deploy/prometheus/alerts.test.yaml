# promtool test rules deploy/prometheus/alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: RoostServiceDown fires only for a target that was roost
    interval: 1m
    input_series:
      - {series: 'up{instance="a", job="roost"}', values: 1 0x20}
      - {series: 'roost_ready{instance="a", job="roost"}', values: 1 stale}
      - {series: 'up{instance="c", job="other"}', values: 0x20}
    alert_rule_test:
      - {alertname: RoostServiceDown, eval_time: 4m, exp_alerts: []}
      - alertname: RoostServiceDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: a, job: roost, severity: warning}
            exp_annotations:
              summary: "roost at a cannot be scraped."
              runbook: docs/monitoring.md#roostservicedown
  - name: RoostServiceNotReady fires, but not for a short wait
    interval: 1m
    input_series:
      - {series: 'roost_ready{instance="a", job="roost"}', values: 0x20}
      - {series: 'roost_ready{instance="b", job="roost"}', values: 0x5 1x15}
    alert_rule_test:
      - {alertname: RoostServiceNotReady, eval_time: 9m, exp_alerts: []}
      - alertname: RoostServiceNotReady
        eval_time: 11m
        exp_alerts:
          - exp_labels: {instance: a, job: roost, severity: warning}
            exp_annotations:
              summary: "roost at a waits for something; its /readyz says what."
              runbook: docs/monitoring.md#roostservicenotready
  - name: RoostClusterStale fires, but not while another rebalancer has a fresh picture
    interval: 1m
    input_series:
      - {series: 'roost_cluster_fresh{cluster="eu", instance="a"}', values: 0x20}
      - {series: 'roost_cluster_fresh{cluster="us", instance="a"}', values: 0x20}
      - {series: 'roost_cluster_fresh{cluster="us", instance="b"}', values: 1x20}
    alert_rule_test:
      - {alertname: RoostClusterStale, eval_time: 9m, exp_alerts: []}
      - alertname: RoostClusterStale
        eval_time: 11m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: warning}
            exp_annotations:
              summary: "Nothing moves in eu: its picture is old or incomplete."
              runbook: docs/monitoring.md#roostclusterstale
  - name: RoostClusterUnattended fires, but not after a handover
    interval: 1m
    input_series:
      - {series: 'roost_cluster_fresh{cluster="eu", instance="a"}', values: 1 1 stale}
      - {series: 'roost_cluster_fresh{cluster="us", instance="a"}', values: 1 1 stale}
      - {series: 'roost_cluster_fresh{cluster="us", instance="b"}', values: _ _ _ 1x20}
    alert_rule_test:
      - {alertname: RoostClusterUnattended, eval_time: 5m, exp_alerts: []}
      - alertname: RoostClusterUnattended
        eval_time: 9m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: warning}
            exp_annotations:
              summary: "No rebalancer looks after eu any more."
              runbook: docs/monitoring.md#roostclusterunattended
  - name: RoostHubLagging fires, but not for the burst of a full list
    interval: 1m
    input_series:
      - {series: 'roost_lag_messages{cluster="eu"}', values: 6000x20}
      - {series: 'roost_lag_messages{cluster="us"}', values: 90000 40000 10x18}
    alert_rule_test:
      - {alertname: RoostHubLagging, eval_time: 9m, exp_alerts: []}
      - alertname: RoostHubLagging
        eval_time: 11m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: warning}
            exp_annotations:
              summary: "The hub does not keep up with eu."
              runbook: docs/monitoring.md#roosthublagging
  - name: RoostClusterNameClash fires once it lasts
    interval: 1m
    input_series:
      - {series: 'roost_cluster_name_clash{cluster="eu"}', values: 1x9}
      - {series: 'roost_cluster_name_clash{cluster="us"}', values: 1 0x8}
    alert_rule_test:
      - {alertname: RoostClusterNameClash, eval_time: 1m, exp_alerts: []}
      - alertname: RoostClusterNameClash
        eval_time: 3m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: warning}
            exp_annotations:
              summary: "Two clusters use the name eu."
              runbook: docs/monitoring.md#roostclusternameclash
  - name: RoostMessagesUndecodable fires for a new one, not for old ones
    interval: 1m
    input_series:
      - {series: 'roost_undecodable_messages_total{cluster="eu"}', values: 0x4 1x5}
      - {series: 'roost_undecodable_messages_total{cluster="us"}', values: 7x10}
    alert_rule_test:
      - {alertname: RoostMessagesUndecodable, eval_time: 3m, exp_alerts: []}
      - alertname: RoostMessagesUndecodable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: warning}
            exp_annotations:
              summary: "The hub cannot read some messages from eu."
              runbook: docs/monitoring.md#roostmessagesundecodable
  - name: RoostBreakerOpen fires while it is open
    interval: 1m
    input_series:
      - {series: 'roost_breaker_open{cluster="eu"}', values: 0 0 1x8}
      - {series: 'roost_breaker_open{cluster="us"}', values: 0x10}
    alert_rule_test:
      - {alertname: RoostBreakerOpen, eval_time: 1m, exp_alerts: []}
      - alertname: RoostBreakerOpen
        eval_time: 4m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: warning}
            exp_annotations:
              summary: "Moves kept going wrong in eu, so roost has stopped them."
              runbook: docs/monitoring.md#roostbreakeropen
  - name: RoostMoveStuck fires for the first stuck eviction, not for a surge that evicted nothing
    interval: 1m
    input_series:
      - {series: 'roost_unreplaced_pods_total{cluster="eu"}', values: 0x4 1x5}
      - {series: 'roost_unreplaced_pods_total{cluster="us"}', values: 0x10}
      - {series: 'roost_moves_total{cluster="us", end="stuck"}', values: 0x4 1x5}
    alert_rule_test:
      - {alertname: RoostMoveStuck, eval_time: 3m, exp_alerts: []}
      - alertname: RoostMoveStuck
        eval_time: 6m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: critical}
            exp_annotations:
              summary: "A pod that roost evicted in eu got no Ready replacement."
              runbook: docs/monitoring.md#roostmovestuck
  - name: RoostReleaseOverdue fires, but not for a release that an edge soon undoes
    interval: 1m
    input_series:
      - {series: 'roost_overdue_releases{cluster="eu"}', values: 0 1x9}
      - {series: 'roost_overdue_releases{cluster="us"}', values: 0 0 0 1 0x6}
      - {series: 'roost_released_pods{cluster="us"}', values: 3x10}
    alert_rule_test:
      - {alertname: RoostReleaseOverdue, eval_time: 2m, exp_alerts: []}
      - alertname: RoostReleaseOverdue
        eval_time: 3m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: critical}
            exp_annotations:
              summary: "A pod that roost released in eu was not taken back, and may serve old code."
              runbook: docs/monitoring.md#roostreleaseoverdue
  - name: RoostMarkOverdue fires, but not for an undo that takes a few minutes
    interval: 1m
    input_series:
      - {series: 'roost_overdue_marks{cluster="eu"}', values: 0 2x14}
      - {series: 'roost_overdue_marks{cluster="us"}', values: 0x7 1x4 0x2}
    alert_rule_test:
      - {alertname: RoostMarkOverdue, eval_time: 10m, exp_alerts: []}
      - alertname: RoostMarkOverdue
        eval_time: 11m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: warning}
            exp_annotations:
              summary: "A node in eu keeps roost's cordon or taint after its operation."
              runbook: docs/monitoring.md#roostmarkoverdue
  - name: RoostEvictionsForbidden fires though the hold comes and goes, and not for a budget
    interval: 1m
    input_series:
      - {series: 'roost_held_pods{cluster="eu", reason="forbidden"}', values: 2x4 0 2x9}
      - {series: 'roost_held_pods{cluster="us", reason="pdb"}', values: 9x15}
    alert_rule_test:
      - {alertname: RoostEvictionsForbidden, eval_time: 9m, exp_alerts: []}
      - alertname: RoostEvictionsForbidden
        eval_time: 11m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: warning}
            exp_annotations:
              summary: "The API server of eu forbids roost's evictions."
              runbook: docs/monitoring.md#roostevictionsforbidden
  - name: RoostPausedForADay fires, but not after a shorter pause
    interval: 1m
    input_series:
      - {series: 'roost_cluster_paused{cluster="eu"}', values: 1x1500}
      - {series: 'roost_cluster_paused{cluster="us"}', values: 1x600 0x900}
    alert_rule_test:
      - {alertname: RoostPausedForADay, eval_time: 23h, exp_alerts: []}
      - alertname: RoostPausedForADay
        eval_time: 1d1m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: info}
            exp_annotations:
              summary: "eu has been paused for a day."
              runbook: docs/monitoring.md#roostpausedforaday
  - name: RoostPodsNeedSteering fires, but not once they have moved
    interval: 1m
    input_series:
      - {series: 'roost_held_pods{cluster="eu", reason="needs-steering"}', values: 4x70}
      - {series: 'roost_held_pods{cluster="us", reason="needs-steering"}', values: 4x30 0x40}
    alert_rule_test:
      - {alertname: RoostPodsNeedSteering, eval_time: 59m, exp_alerts: []}
      - alertname: RoostPodsNeedSteering
        eval_time: 61m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: info}
            exp_annotations:
              summary: "Pods in eu wait for steering, which is off or broken."
              runbook: docs/monitoring.md#roostpodsneedsteering
  - name: RoostPolicyRejected fires for a new refusal, not after a restart
    interval: 1m
    input_series:
      - {series: 'roost_policy_rejected_total{instance="a", job="roost"}', values: 0x4 1x5}
      - {series: 'roost_policy_rejected_total{instance="b", job="roost"}', values: 3x4 0x5}
    alert_rule_test:
      - {alertname: RoostPolicyRejected, eval_time: 3m, exp_alerts: []}
      - alertname: RoostPolicyRejected
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, job: roost, severity: warning}
            exp_annotations:
              summary: "roost at a refused a new policy and keeps the old one."
              runbook: docs/monitoring.md#roostpolicyrejected
  - name: RoostSettingsRejected fires, but not for a file that is soon mended
    interval: 1m
    input_series:
      - {series: 'roost_settings_rejected{cluster="eu"}', values: 1x10}
      - {series: 'roost_settings_rejected{cluster="us"}', values: 1x2 0x8}
    alert_rule_test:
      - {alertname: RoostSettingsRejected, eval_time: 4m, exp_alerts: []}
      - alertname: RoostSettingsRejected
        eval_time: 6m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: warning}
            exp_annotations:
              summary: "The settings of eu cannot be read."
              runbook: docs/monitoring.md#roostsettingsrejected
  - name: RoostNotificationsFailing fires, but not for one failure
    interval: 1m
    input_series:
      - {series: 'roost_notifications_total{receiver="slack", result="failed"}', values: 0+1x40}
      - {series: 'roost_notifications_total{receiver="webhook", result="failed"}', values: 0 1x39}
      - {series: 'roost_notifications_total{receiver="webhook", result="sent"}', values: 0+9x40}
    alert_rule_test:
      - {alertname: RoostNotificationsFailing, eval_time: 29m, exp_alerts: []}
      - alertname: RoostNotificationsFailing
        eval_time: 33m
        exp_alerts:
          - exp_labels: {receiver: slack, severity: warning}
            exp_annotations:
              summary: "The slack receiver does not take roost's notifications."
              runbook: docs/monitoring.md#roostnotificationsfailing
  - name: RoostNoProgress fires, but not while moves land, nothing is due or the cluster is stale
    interval: 1m
    input_series:
      - {series: 'roost_due_pods{cluster="stalled"}', values: 4x80}
      - {series: 'roost_moves_total{cluster="stalled", end="landed"}', values: 0+1x10 10x69}
      - {series: 'roost_moves_total{cluster="stalled", end="refused"}', values: 0+1x80}
      - {series: 'roost_cluster_fresh{cluster="stalled"}', values: 1x80}
      - {series: 'roost_due_pods{cluster="slow"}', values: 4x80}
      - {series: 'roost_moves_total{cluster="slow", end="landed"}', values: 0x39 1x40}
      - {series: 'roost_due_pods{cluster="resting"}', values: 0x80}
      - {series: 'roost_due_pods{cluster="stale"}', values: 4x80}
      - {series: 'roost_cluster_fresh{cluster="stale"}', values: 0x80}
    alert_rule_test:
      - {alertname: RoostNoProgress, eval_time: 65m, exp_alerts: []}
      - alertname: RoostNoProgress
        eval_time: 72m
        exp_alerts:
          - exp_labels: {cluster: stalled, severity: warning}
            exp_annotations:
              summary: "Pods in stalled wait for their turn, and no move lands."
              runbook: docs/monitoring.md#roostnoprogress
  - name: RoostObjectsSetAside fires, but not for one that is soon mended
    interval: 1m
    input_series:
      - {series: 'roost_set_aside_objects{cluster="eu", kind="Service"}', values: 1x20}
      - {series: 'roost_set_aside_objects{cluster="us", kind="Pod"}', values: 1x5 stale}
    alert_rule_test:
      - {alertname: RoostObjectsSetAside, eval_time: 14m, exp_alerts: []}
      - alertname: RoostObjectsSetAside
        eval_time: 16m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: info}
            exp_annotations:
              summary: "Objects in eu are too odd or too large to read, and may hold pods."
              runbook: docs/monitoring.md#roostobjectssetaside
  - name: RoostJournalFilling fires before the first cut, and stays while history is short
    interval: 1m
    input_series:
      - {series: 'roost_journals_bytes{part="used", instance="a"}', values: 70x20 80x20 60x40}
      - {series: 'roost_journals_bytes{part="limit", instance="a"}', values: 100x82}
      - {series: 'roost_journal_cut{cluster="eu", instance="a"}', values: 0x41 1x20 0x19}
    alert_rule_test:
      - {alertname: RoostJournalFilling, eval_time: 20m, exp_alerts: []}
      - alertname: RoostJournalFilling
        eval_time: 40m
        exp_alerts: &filling
          - exp_labels: {severity: info}
            exp_annotations:
              summary: "roost's journals are near their size limit, which cuts their history short."
              runbook: docs/monitoring.md#roostjournalfilling
      - {alertname: RoostJournalFilling, eval_time: 45m, exp_alerts: *filling}
      - {alertname: RoostJournalFilling, eval_time: 70m, exp_alerts: []}
  - name: RoostDiskFilling fires for little room or a limit that cannot be kept, not for a large disk
    interval: 1m
    input_series:
      - {series: 'roost_database_bytes{part="disk", instance="low"}', values: 10000000000x20}
      - {series: 'roost_database_bytes{part="free", instance="low"}', values: 1500000000x20}
      - {series: 'roost_database_bytes{part="disk", instance="large"}', values: 900000000000x20}
      - {series: 'roost_database_bytes{part="free", instance="large"}', values: 90000000000x20}
      - {series: 'roost_database_bytes{part="disk", instance="small"}', values: 1000000000x20}
      - {series: 'roost_database_bytes{part="free", instance="small"}', values: 300000000x20}
      - {series: 'roost_journals_bytes{part="used", instance="small"}', values: 89x20}
      - {series: 'roost_journals_bytes{part="limit", instance="small"}', values: 100x20}
      - {series: 'roost_journals_bytes{part="used", instance="over"}', values: 120x20}
      - {series: 'roost_journals_bytes{part="limit", instance="over"}', values: 100x20}
    alert_rule_test:
      - {alertname: RoostDiskFilling, eval_time: 14m, exp_alerts: []}
      - alertname: RoostDiskFilling
        eval_time: 16m
        exp_alerts:
          - exp_labels: {instance: low, part: free, severity: warning}
            exp_annotations:
              summary: "The database of roost at low is running out of room."
              runbook: docs/monitoring.md#roostdiskfilling
          - exp_labels: {instance: over, severity: warning}
            exp_annotations:
              summary: "The database of roost at over is running out of room."
              runbook: docs/monitoring.md#roostdiskfilling
  - name: RoostDiskFull fires at once, and ends when there is room
    interval: 1m
    input_series:
      - {series: 'roost_disk_full{cluster="eu"}', values: 0x4 1x4 0x10}
    alert_rule_test:
      - {alertname: RoostDiskFull, eval_time: 4m, exp_alerts: []}
      - alertname: RoostDiskFull
        eval_time: 5m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: warning}
            exp_annotations:
              summary: "Nothing moves in eu: the database's disk is full."
              runbook: docs/monitoring.md#roostdiskfull
      - {alertname: RoostDiskFull, eval_time: 14m, exp_alerts: []}
