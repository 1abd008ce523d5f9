"""Puts the service that an alarm names on On-Demand."""

import json

from providers import ecs, move, tell, wait_for


def handler(event, context):
    alarm = json.loads(event["Records"][0]["Sns"]["Message"])
    service = next(it["value"] for it in alarm["Trigger"]["Dimensions"] if it["name"] == "ServiceName")
    clusters = ecs.list_clusters()["clusterArns"]
    cluster = next(it for it in clusters if ecs.describe_services(cluster=it, services=[service])["services"])
    move(cluster, service, "FARGATE")
    has_failed = wait_for(cluster, [service], "FARGATE", polls=20)
    tell(f"{service} could not be moved to FARGATE" if has_failed else f"Spot ran dry: {service} now runs on FARGATE")
