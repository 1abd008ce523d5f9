# The drought fallback as it was published. Each "Fault" marks one of those in README.md.
region: ap-northeast-1
cluster: {name: tokyo}
queues: {}

services:
  app: {command: "${python} service.py", cpu: 2048, memory: 4096}
  admin: {command: "${python} service.py", cpu: 1024, memory: 2048}
  cron: {command: "${python} service.py", cpu: 1024, memory: 2048}

automation:
  functions:
    redeploy: {code: handlers, handler: redeploy.published_handler, timeout: 30s}  # Fault 4
    record: {code: handlers, handler: record.handler, timeout: 30s}
    switch: {code: handlers, handler: switch.handler, timeout: 11m, env: {WEBHOOK_URL: "${webhook.url}"}}
  rules:
    spot-interruption:
      pattern:  # Fault 3
        source: [aws.ecs]
        detail-type: [ECS Task State Change]
        detail: {stopCode: [SpotInterruption], desiredStatus: [STOPPED], lastStatus: [RUNNING, DEACTIVATING]}
      targets: [{function: redeploy}]
    placement-failure:
      pattern:
        source: [aws.ecs]
        detail-type: [ECS Service Action]
        detail: {eventName: [SERVICE_TASK_PLACEMENT_FAILURE], reason: ["RESOURCE:FARGATE"]}
      targets: [{state_machine: retry}]
  state_machines:
    retry:
      definition:
        StartAt: Record
        TimeoutSeconds: 500
        States:
          Record: {Type: Task, Resource: record, ResultPath: $.detail, Next: Redeploy}
          Redeploy: {Type: Task, Resource: redeploy, InputPath: $.detail, End: true}
  topics:
    drought: {subscriptions: [switch]}
  schedules:  # Faults 1 and 5
    app-evening: &evening
      expression: cron(0 18 ? * 2-6 *)
      timezone: Asia/Tokyo
      target:
        function: switch
        input: &reset
          Cluster: tokyo
          Service: app
          ForceNewDeployment: true
          CapacityProviderStrategy: [{CapacityProvider: FARGATE_SPOT, Weight: 1}]
    admin-evening: {<<: *evening, target: {function: switch, input: {<<: *reset, Service: admin}}}
    cron-evening: {<<: *evening, target: {function: switch, input: {<<: *reset, Service: cron}}}

alarms:
  app-drought: &drought
    metric: &failures
      namespace: TaskPlacementFailureCount
      name: TaskPlacementFailureCount
      statistic: Sum
      dimensions: {ServiceName: app}
    comparison: ">="
    threshold: 1
    evaluation_periods: 5  # Fault 2
    treat_missing_data: notBreaching
    alarm_actions: [drought]
  admin-drought: {<<: *drought, metric: {<<: *failures, dimensions: {ServiceName: admin}}}
  cron-drought: {<<: *drought, metric: {<<: *failures, dimensions: {ServiceName: cron}}}
