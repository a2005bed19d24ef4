kind: Deployment
deschedulingInterval: 10m
deschedulerPolicy:
  maxNoOfPodsToEvictPerNode: 2
  profiles:
    - name: home
      pluginConfig:
        - name: RemovePodsViolatingNodeTaints
          args:
            namespaces:
              exclude: [kube-system]
      plugins:
        deschedule:
          enabled: [RemovePodsViolatingNodeTaints]
