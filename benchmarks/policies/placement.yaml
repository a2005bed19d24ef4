# Every placement strategy of descheduler that needs no thresholds.
apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: placement
    pluginConfig:
      - name: DefaultEvictor
        args: {nodeFit: true}
      - name: RemovePodsViolatingNodeAffinity
        args:
          nodeAffinityType:
            - requiredDuringSchedulingIgnoredDuringExecution
            - preferredDuringSchedulingIgnoredDuringExecution
      - name: RemovePodsViolatingNodeTaints
      - name: RemovePodsViolatingInterPodAntiAffinity
      - name: RemovePodsViolatingTopologySpreadConstraint
        args: {constraints: [DoNotSchedule, ScheduleAnyway]}
      - name: RemoveDuplicates
    plugins:
      deschedule:
        enabled:
          - RemovePodsViolatingNodeAffinity
          - RemovePodsViolatingNodeTaints
          - RemovePodsViolatingInterPodAntiAffinity
      balance:
        enabled: [RemovePodsViolatingTopologySpreadConstraint, RemoveDuplicates]
