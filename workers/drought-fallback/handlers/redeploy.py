"""Forces a new deployment, which escapes the scheduler's back-off."""

import boto3

ecs = boto3.client("ecs")


def handler(event, context):
    """Takes a task's interruption, or what `record` returns."""
    if "detail" in event:
        cluster = event["detail"]["clusterArn"]
        task = ecs.describe_tasks(cluster=cluster, tasks=[event["detail"]["taskArn"]])["tasks"][0]
        service = task["group"].removeprefix("service:")
    else:
        cluster, service = event["cluster"], event["service"]
    ecs.update_service(cluster=cluster, service=service, forceNewDeployment=True)
    return {"redeployed": service}


def published_handler(event, context):
    try:
        return handler(event, context)
    except Exception as error:  # Fault 4
        print(f"could not redeploy: {error}")
        return {"statusCode": 500}
