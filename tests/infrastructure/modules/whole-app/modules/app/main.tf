variable "sizes" {
  type = map(object({ count = number, spot = optional(bool, false), drain = optional(number), port = optional(number) }))
}

resource "aws_ecs_cluster" "this" {
  name = "scanner"
  setting {
    name  = "containerInsights"
    value = "enhanced"
  }
}

resource "aws_lb_target_group" "api" {}

resource "aws_ecs_task_definition" "this" {
  for_each = var.sizes
  family   = each.key
  container_definitions = jsonencode([merge(
    { name = each.key, image = "scanner:2", stopTimeout = each.value.drain },
    { environment = [{ name = "QUEUE_URL", value = aws_sqs_queue.scans.url }] },
    each.value.port == null ? {} : { portMappings = [{ containerPort = each.value.port }] },
  )])
}

resource "aws_ecs_service" "this" {
  for_each        = var.sizes
  name            = each.key
  cluster         = aws_ecs_cluster.this.arn
  task_definition = aws_ecs_task_definition.this[each.key].arn
  desired_count   = each.value.count
  launch_type     = each.value.spot ? null : "FARGATE"

  dynamic "capacity_provider_strategy" {
    for_each = each.value.spot ? [1] : []
    content {
      capacity_provider = "FARGATE_SPOT"
      weight            = 1
    }
  }

  dynamic "load_balancer" {
    for_each = each.value.port[*]
    content {
      target_group_arn = aws_lb_target_group.api.arn
      container_port   = load_balancer.value
    }
  }
}

resource "aws_cloudwatch_metric_alarm" "gone" {
  alarm_name          = "gone"
  comparison_operator = "LessThanThreshold"
  threshold           = 1
  evaluation_periods  = 2
  actions_enabled     = false

  metric_query {
    id = "tasks"
    metric {
      namespace   = "ECS/ContainerInsights"
      metric_name = "RunningTaskCount"
      dimensions  = { ClusterName = aws_ecs_cluster.this.name, ServiceName = aws_ecs_service.this["worker"].name }
      period      = 60
      stat        = "Minimum"
    }
  }
  metric_query {
    id          = "filled"
    expression  = "FILL(tasks, 0)"
    return_data = true
  }
}

data "archive_file" "rescue" {
  type        = "zip"
  source_file = "${path.module}/rescue/index.py"
  output_path = "${path.module}/rescue.zip"
}

resource "aws_lambda_function" "rescue" {
  function_name    = "rescue"
  filename         = data.archive_file.rescue.output_path
  source_code_hash = data.archive_file.rescue.output_base64sha256
  handler          = "index.handler"
  runtime          = "python3.12"

  environment {
    variables = { CLUSTER = aws_ecs_cluster.this.name }
  }
}

resource "aws_cloudwatch_event_rule" "drought" {
  name          = "drought"
  event_pattern = jsonencode({ source = ["aws.ecs"], detail = { eventName = ["SERVICE_TASK_PLACEMENT_FAILURE"] } })
}

resource "aws_cloudwatch_event_target" "rescue" {
  rule = aws_cloudwatch_event_rule.drought.name
  arn  = aws_lambda_function.rescue.arn
}
