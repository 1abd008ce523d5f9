"""Moves the service to On-Demand when Spot cannot place it."""

import os

import boto3


def handler(event, context):
    boto3.client("ecs").update_service(
        cluster=os.environ["CLUSTER"],
        service=os.environ["SERVICE"],
        forceNewDeployment=True,
        capacityProviderStrategy=[{"capacityProvider": "FARGATE", "weight": 1}],
    )
