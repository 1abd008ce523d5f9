# The probe fleet, corrected. Each "Fault" marks where one of those in README.md is mended.
cluster: {name: probe-fleet}

services:
  worker:
    command: ${python} fleet_worker.py  # Faults 1, 3 and 6
    env:
      PYTHONPATH: ../probe
      DRAIN_SECONDS: 20  # Fault 2
      RESULTS_BUCKET: ${results.name}
    architecture: ARM64
    stop_timeout: 115s
    launch_time: 30s
    launch_jitter: 30s
    desired_count: 4
    capacity_providers:
      - {name: FARGATE, base: 2, weight: 1}  # Fault 4: the base alone is the smallest fleet that will do
      - {name: FARGATE_SPOT, weight: 3}
    minimum_healthy_percent: 50
    circuit_breaker: {rollback: true}
    scaling:
      min_capacity: 2
      max_capacity: 50
      policies:
        - {alarm: backlog-low, cooldown: 2m, steps: [{upper: 0, adjustment: -2}]}
        - {alarm: backlog-high, cooldown: 2m, steps: [{lower: 0, upper: 30, adjustment: 2}, {lower: 30, adjustment: 5}]}

  # Its cycle is 60 real seconds. Scenarios that skip time use `jobs.every` for the cycles that it would have sent.
  coordinator:
    command: ${python} coordinator.py
    env: {REGISTRY_TABLE: registry, LEASE_TABLE: leases}
    consumer: false
    architecture: ARM64
    capacity_providers: [FARGATE]
    minimum_healthy_percent: 0
    maximum_percent: 100
    circuit_breaker: {rollback: true}

  crawler:
    command: ${python} crawler.py
    env: {REGISTRY_TABLE: registry, ENDPOINTS: 50}
    consumer: false
    architecture: ARM64

  reader:
    command: ${python} reader.py
    env: {RESULTS_BUCKET: "${results.name}"}
    consumer: false
    architecture: ARM64

queue: {name: probes, visibility_timeout: 90s, retention: 4h, max_receive_count: 5}
resources: {tables: {registry: {}, leases: {}}}
jobs: {count: 4, items: 20, max_duration: 15s, poison: not JSON}
done: {writes: {s3: fleet-results}}

alarms:
  backlog-high:
    expression: &per_task queueDepth / IF(taskCount > 0, taskCount, 1)  # Fault 7
    metrics: &depth_and_tasks
      queueDepth: &depth {queue: probes, name: ApproximateNumberOfMessagesVisible}
      taskCount: {service: worker, name: RunningTaskCount}
    comparison: ">="
    threshold: 20
  backlog-low: {expression: *per_task, metrics: *depth_and_tasks, comparison: "<", threshold: 5}
  queue-backlog:
    metric: *depth
    comparison: ">"
    threshold: 100
    period: 2m
    evaluation_periods: 3
    treat_missing_data: notBreaching
  low-worker-count:
    expression: running / desired  # Fault 5: a share of the desired count, not a fixed number
    metrics:
      running: {service: worker, name: RunningTaskCount, statistic: Maximum}
      desired: {service: worker, name: DesiredTaskCount, statistic: Minimum}
    comparison: "<"
    threshold: 0.75
    period: 2m
    evaluation_periods: 3
    treat_missing_data: breaching
