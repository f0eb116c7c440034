acceleratorConfig:
  topology: 2x2x4
  type: V5P
acceleratorType: v5p-32
name: projects/secret-project/locations/somewhere/nodes/trainer
networkEndpoints:
- ipAddress: 192.0.2.1
- ipAddress: 192.0.2.2
- ipAddress: 192.0.2.3
- ipAddress: 192.0.2.4
state: READY
