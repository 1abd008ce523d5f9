resource "aws_ecs_service" "worker" {
  desired_count = 4

  dynamic "capacity_provider_strategy" {
    for_each = local.wants_spot ? { FARGATE_SPOT = local.settings.spot_percent, FARGATE = 100 - local.settings.spot_percent } : {}
    content {
      capacity_provider = capacity_provider_strategy.key
      weight            = capacity_provider_strategy.value
    }
  }
}
