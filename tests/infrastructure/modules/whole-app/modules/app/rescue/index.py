import os

import boto3


def handler(event, context):
    strategy = [{"capacityProvider": "FARGATE", "weight": 1}]
    boto3.client("ecs").update_service(
        cluster=os.environ["CLUSTER"], service="worker", capacityProviderStrategy=strategy, forceNewDeployment=True
    )
