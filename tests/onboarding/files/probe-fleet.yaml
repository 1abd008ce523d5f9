# What probe-fleet.template.json says, written out.
region: us-east-1
cluster: {name: mcp-probe-cluster, zones: [a, b]}
services:
  WorkerService:
    env: {SQS_PROBE_QUEUE_URL: &url "${queues.mcp-probe-batches.url}", PROBE_CONCURRENCY: 20, PROBE_TIMEOUT_MS: 8000}
    architecture: ARM64
    stop_timeout: 115s
    desired_count: 4
    capacity_providers: [{name: FARGATE, base: 1, weight: 1}, {name: FARGATE_SPOT, weight: 3}]
    minimum_healthy_percent: 50
    zone_rebalancing: true
    circuit_breaker: {rollback: true}
    scaling:
      min_capacity: 2
      max_capacity: 50
      policies:
        - alarm: WorkerServiceTaskCountTargetDepthPerTaskLowerAlarm
          name: probefleetWorkerServiceTaskCountTargetDepthPerTaskLowerPolicy6BC0DD9A
          cooldown: 2m
          steps: [{upper: 0, adjustment: -2}]
        - alarm: WorkerServiceTaskCountTargetDepthPerTaskUpperAlarm
          name: probefleetWorkerServiceTaskCountTargetDepthPerTaskUpperPolicy8AD2EFAA
          cooldown: 2m
          steps: [{lower: 0, upper: 30, adjustment: 2}, {lower: 30, adjustment: 5}]
  CoordinatorService:
    env: {SQS_PROBE_QUEUE_URL: *url}
    consumer: false
    cpu: 512
    memory: 1024
    architecture: ARM64
    capacity_providers: [{name: FARGATE, base: 1}]
    minimum_healthy_percent: 0
    maximum_percent: 100
    circuit_breaker: {rollback: true}
queues:
  mcp-probe-batches: {visibility_timeout: 90s, retention: 4h, max_receive_count: 5, dead_letter_queue: ProbeDlq}
  ProbeDlq: {retention: 7d}
jobs: {queue: mcp-probe-batches}
alarms:
  WorkerServiceTaskCountTargetDepthPerTaskLowerAlarm: &per_task
    description: Lower threshold scaling alarm
    expression: queueDepth / IF(taskCount > 0, taskCount, 1)
    metrics:
      queueDepth: &depth {queue: mcp-probe-batches, name: ApproximateNumberOfMessagesVisible}
      taskCount: {service: WorkerService, name: RunningTaskCount}
    comparison: "<="
    threshold: 5
  WorkerServiceTaskCountTargetDepthPerTaskUpperAlarm:
    {<<: *per_task, description: Upper threshold scaling alarm, comparison: ">=", threshold: 20}
  mcp-probe-low-worker-count:
    metric: {service: WorkerService, name: RunningTaskCount, statistic: Minimum}
    comparison: "<"
    threshold: 2
    period: 2m
    evaluation_periods: 3
    treat_missing_data: breaching
  mcp-probe-queue-backlog:
    {metric: *depth, comparison: ">", threshold: 100, period: 2m, evaluation_periods: 3, treat_missing_data: notBreaching}
