# What spot-fallback.template.json says, written out.
cluster: {name: dev-cluster, zones: [a, b]}
queues: {}
resources: {topics: [Drought]}
services:
  dev-app-service: {consumer: false, zone_rebalancing: true, architecture: ARM64, cpu: 2048, memory: 4096}
  dev-admin-service: &small {consumer: false, zone_rebalancing: true, architecture: ARM64, cpu: 1024, memory: 2048}
  dev-cron-service: *small
automation:
  functions:
    ReDeployFargateTask: {timeout: 30s}
    TaskPlacementFailureDetection: {timeout: 30s}
    SwitchToFargate: {timeout: 11m}
  rules:
    Interrupted:
      pattern:
        source: [aws.ecs]
        detail-type: [ECS Task State Change]
        detail: {stopCode: [SpotInterruption], desiredStatus: [STOPPED], lastStatus: [RUNNING, DEACTIVATING]}
      targets: [{function: ReDeployFargateTask}]
    PlacementFailed:
      pattern:
        source: [aws.ecs]
        detail-type: [ECS Service Action]
        detail: {eventName: [SERVICE_TASK_PLACEMENT_FAILURE], reason: ["RESOURCE:FARGATE"]}
      targets: [{state_machine: Retry}]
  state_machines:
    Retry:
      definition:
        StartAt: Record
        TimeoutSeconds: 500
        States:
          Record:
            Type: Task
            Resource: arn:aws:lambda:us-east-1:000000000000:function:TaskPlacementFailureDetection
            ResultPath: $.detail
            Retry: &retry
              - ErrorEquals:
                  [Lambda.ClientExecutionTimeoutException, Lambda.ServiceException, Lambda.AWSLambdaException, Lambda.SdkClientException]
                IntervalSeconds: 2
                MaxAttempts: 6
                BackoffRate: 2
            Next: Redeploy
          Redeploy:
            Type: Task
            Resource: arn:aws:lambda:us-east-1:000000000000:function:ReDeployFargateTask
            InputPath: $.detail
            Retry: *retry
            End: true
  topics:
    Drought: {subscriptions: [SwitchToFargate]}
  schedules:
    AppBackToSpot: &evening
      expression: cron(0 18 ? * 2-6 *)
      timezone: Asia/Tokyo
      target:
        function: SwitchToFargate
        input: &reset
          Cluster: dev-cluster
          Service: dev-app-service
          ForceNewDeployment: true
          CapacityProviderStrategy: [{CapacityProvider: FARGATE_SPOT, Weight: 1, Base: 0}]
    AdminBackToSpot: {<<: *evening, target: {function: SwitchToFargate, input: {<<: *reset, Service: dev-admin-service}}}
    CronBackToSpot: {<<: *evening, target: {function: SwitchToFargate, input: {<<: *reset, Service: dev-cron-service}}}
alarms:
  AppDrought: &drought
    metric: &failures
      {namespace: TaskPlacementFailureCount, name: TaskPlacementFailureCount, statistic: Sum, dimensions: {ServiceName: dev-app-service}}
    comparison: ">="
    threshold: 1
    evaluation_periods: 5
    datapoints_to_alarm: 5
    treat_missing_data: notBreaching
    alarm_actions: [Drought]
  AdminDrought: {<<: *drought, metric: {<<: *failures, dimensions: {ServiceName: dev-admin-service}}}
  CronDrought: {<<: *drought, metric: {<<: *failures, dimensions: {ServiceName: dev-cron-service}}}
