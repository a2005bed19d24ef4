# At night about half of the nodes are below these thresholds, and the rest have room for their pods.
apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: packing
    pluginConfig:
      - name: DefaultEvictor
        args: {nodeFit: true}
      - name: HighNodeUtilization
        args:
          thresholds: {cpu: 27, memory: 27}
    plugins:
      balance:
        enabled: [HighNodeUtilization]
