# The drought fallback, corrected. Each "Fault" marks where one of those in README.md is mended.
region: ap-northeast-1
cluster: {name: tokyo}
queues: {}

services:
  app: {command: "${python} service.py", cpu: 2048, memory: 4096}
  admin: {command: "${python} service.py", cpu: 1024, memory: 2048}
  cron: {command: "${python} service.py", cpu: 1024, memory: 2048}

automation:
  functions:
    redeploy: {code: handlers, handler: redeploy.handler, timeout: 30s}  # Fault 4
    record: {code: handlers, handler: record.handler, timeout: 30s}
    switch: {code: handlers, handler: switch.handler, timeout: 11m, env: &chat {WEBHOOK_URL: "${webhook.url}"}}
    back-to-spot: {code: handlers, handler: back_to_spot.handler, timeout: 3m, env: *chat}
  rules:
    spot-interruption:
      pattern:
        source: [aws.ecs]
        detail-type: [ECS Task State Change]
        detail:
          stopCode: [SpotInterruption]
          desiredStatus: [STOPPED]
          lastStatus: [RUNNING]  # Fault 3, with the two lines below
          clusterArn: ["arn:aws:ecs:${region}:${account}:cluster/tokyo"]
          group: ["service:app", "service:admin", "service:cron"]
      targets: [{function: redeploy}]
    placement-failure:
      pattern:
        source: [aws.ecs]
        detail-type: [ECS Service Action]
        resources: [{suffix: /tokyo/app}, {suffix: /tokyo/admin}, {suffix: /tokyo/cron}]
        detail: {eventName: [SERVICE_TASK_PLACEMENT_FAILURE], reason: ["RESOURCE:FARGATE"]}
      targets: [{state_machine: retry}]
  state_machines:
    retry:
      definition:
        StartAt: Record
        TimeoutSeconds: 500
        States:
          Record: {Type: Task, Resource: record, ResultPath: $.detail, Next: Redeploy}
          Redeploy:
            Type: Task
            Resource: redeploy
            InputPath: $.detail
            Retry: [{ErrorEquals: [States.TaskFailed], IntervalSeconds: 2, MaxAttempts: 4}]  # Fault 4
            End: true
  topics:
    drought: {subscriptions: [switch]}
  schedules:
    evening:
      expression: cron(0 18 ? * 2-6 *)
      timezone: Asia/Tokyo
      target: {function: back-to-spot, input: {cluster: tokyo, services: [app, admin, cron]}}  # Faults 1 and 5

alarms:
  app-drought: &drought
    metric: &failures
      namespace: TaskPlacementFailureCount
      name: TaskPlacementFailureCount
      statistic: Sum
      dimensions: {ServiceName: app}
    comparison: ">="
    threshold: 1
    evaluation_periods: 15  # Fault 2: five failing minutes, which need not be in a row
    datapoints_to_alarm: 5
    treat_missing_data: notBreaching
    alarm_actions: [drought]
  admin-drought: {<<: *drought, metric: {<<: *failures, dimensions: {ServiceName: admin}}}
  cron-drought: {<<: *drought, metric: {<<: *failures, dimensions: {ServiceName: cron}}}
