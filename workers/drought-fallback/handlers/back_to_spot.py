"""Returns services to Spot. One that is there already is left alone, and one that finds no capacity stays put."""

from providers import ecs, move, tell, wait_for


def handler(event, context):
    cluster = event["cluster"]
    described = ecs.describe_services(cluster=cluster, services=event["services"])["services"]
    away = [it["serviceName"] for it in described if it["capacityProviderStrategy"][0]["capacityProvider"] == "FARGATE"]
    if not away:
        return
    for service in away:
        move(cluster, service, "FARGATE_SPOT")
    # The On-Demand task serves until a Spot one is healthy, and this gives up well before the alarm would fire.
    stuck = wait_for(cluster, away, "FARGATE_SPOT", polls=3)
    for service in away:
        if service in stuck:
            move(cluster, service, "FARGATE")
        tell(f"Spot is still dry: {service} stays on FARGATE" if service in stuck else f"{service} is back on Spot")
