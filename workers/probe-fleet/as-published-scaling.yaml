# Fault 7: the scaling alarm as it was published. CloudWatch rejects its expression, and so does spotdrill.
worker: {command: "${python} published_worker.py"}
queue: {name: probes}
alarms:
  backlog-high:
    expression: queueDepth / MAX([taskCount, 1])
    metrics:
      queueDepth: {queue: probes, name: ApproximateNumberOfMessagesVisible}
      taskCount: {service: worker, name: RunningTaskCount}
    comparison: ">="
    threshold: 20
