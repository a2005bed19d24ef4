apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: everything
    pluginConfig:
      - name: RemovePodsViolatingNodeAffinity
        args:
          nodeAffinityType:
            - requiredDuringSchedulingIgnoredDuringExecution
            - preferredDuringSchedulingIgnoredDuringExecution
      - name: RemovePodsViolatingNodeTaints
      - name: RemovePodsViolatingInterPodAntiAffinity
      - name: RemoveFailedPods
      - name: RemoveDuplicates
        # Only in a small cluster do 15 replicas outnumber a pool's nodes, which would flatter
        # the large one.
        args:
          namespaces: {exclude: [pooled]}
      - name: RemovePodsViolatingTopologySpreadConstraint
        args: {constraints: [DoNotSchedule, ScheduleAnyway]}
      - name: PodLifeTime
        args: {maxPodLifeTimeSeconds: 3600, states: [Pending]}
      - name: RemovePodsHavingTooManyRestarts
        args: {podRestartThreshold: 100}
      - name: LowNodeUtilization
        args:
          thresholds: {cpu: 20, memory: 20}
          targetThresholds: {cpu: 90, memory: 90}
      - name: HighNodeUtilization
        args:
          thresholds: {cpu: 10, memory: 10}
    plugins:
      deschedule:
        enabled:
          - RemovePodsViolatingNodeAffinity
          - RemovePodsViolatingNodeTaints
          - RemovePodsViolatingInterPodAntiAffinity
          - PodLifeTime
          - RemovePodsHavingTooManyRestarts
          - RemoveFailedPods
      balance:
        enabled:
          - RemoveDuplicates
          - RemovePodsViolatingTopologySpreadConstraint
          - LowNodeUtilization
          - HighNodeUtilization
