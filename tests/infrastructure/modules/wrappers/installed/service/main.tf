variable "name" { type = string }
variable "containers" { type = any }
variable "defaults" { default = { stop_timeout = 120 } }
variable "capacity_provider_strategy" { default = {} }
variable "launch_type" { default = "FARGATE" }
variable "ignore_changes" { default = false }

data "aws_region" "current" {}

locals {
  containers = [for name, container in var.containers : {
    for key, value in {
      name        = name
      image       = try(container.image, null)
      command     = try(container.command, var.defaults.command, null)
      stopTimeout = try(container.stop_timeout, var.defaults.stop_timeout)
      environment = try(container.environment, [])
      logConfiguration = { logDriver = "awslogs", options = { awslogs-region = data.aws_region.current.name } }
    } : key => value if value != null
  }]
  revision = max(aws_ecs_task_definition.this[0].revision, data.aws_ecs_task_definition.this[0].revision)
}

resource "aws_ecs_task_definition" "this" {
  count                 = 1
  family                = var.name
  container_definitions = jsonencode(local.containers)
}

data "aws_ecs_task_definition" "this" {
  count           = 1
  task_definition = aws_ecs_task_definition.this[0].family
}

resource "aws_ecs_service" "this" {
  count           = !var.ignore_changes ? 1 : 0
  name            = var.name
  desired_count   = 3
  task_definition = "${aws_ecs_task_definition.this[0].family}:${local.revision}"
  launch_type     = length(var.capacity_provider_strategy) > 0 ? null : var.launch_type

  dynamic "capacity_provider_strategy" {
    for_each = { for key, value in var.capacity_provider_strategy : key => value }
    content {
      base              = try(capacity_provider_strategy.value.base, null)
      capacity_provider = capacity_provider_strategy.value.capacity_provider
      weight            = try(capacity_provider_strategy.value.weight, null)
    }
  }
}

resource "aws_ecs_service" "ignoring_changes" {
  count = var.ignore_changes ? 1 : 0
  name  = var.name
}
