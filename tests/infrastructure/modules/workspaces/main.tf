# The figures are in a YAML file for each workspace, and a policy document says who reads what.
locals {
  settings = yamldecode(file("${path.root}/settings/${terraform.workspace}.yaml"))
  queues = merge([
    for team, queues in local.settings.queues : { for queue in queues : "${team}-${queue.name}" => queue }
  ]...)
  wants_spot = (
    local.settings.spot_percent > 0
    # Windows cannot run on Spot.
    && lookup(local.settings, "os", "linux") != "windows"
  )
}

resource "aws_sqs_queue" "dead" {
  for_each = toset(keys(local.queues))
  name     = "${each.value}-dead"
}

resource "aws_sqs_queue" "work" {
  for_each                   = local.queues
  name                       = each.key
  visibility_timeout_seconds = ceil(each.value.minutes * 60 * 1.1)
  redrive_policy = jsonencode({
    deadLetterTargetArn = aws_sqs_queue.dead[each.key].arn
    maxReceiveCount     = try(each.value.attempts, 3)
  })
}

data "aws_iam_policy_document" "worker" {
  statement {
    actions   = ["sqs:SendMessage"]
    resources = values(aws_sqs_queue.work)[*].arn
  }
  statement {
    actions   = ["sqs:Receive*", "sqs:DeleteMessage"]
    resources = [for name, queue in aws_sqs_queue.work : queue.arn if endswith(name, "render")]
  }
}

resource "aws_iam_role" "worker" { name_prefix = "worker-" }

resource "aws_iam_policy" "worker" { policy = data.aws_iam_policy_document.worker.json }

resource "aws_iam_role_policy_attachment" "worker" {
  role       = aws_iam_role.worker.name
  policy_arn = aws_iam_policy.worker.arn
}

resource "aws_ecs_task_definition" "worker" {
  family        = "renderer"
  task_role_arn = aws_iam_role.worker.arn
  container_definitions = jsonencode([{
    name        = "worker"
    image       = "renderer:3"
    stopTimeout = local.settings.drain
    environment = [for name, queue in aws_sqs_queue.work : { name = upper(replace(name, "-", "_")), value = queue.url }]
    healthCheck = { command = ["CMD", "true"], interval = 10, startPeriod = 60 }
    restartPolicy = { enabled = true, ignoredExitCodes = [0] }
  }])
}

resource "aws_ecs_service" "worker" {
  name            = "renderer"
  cluster         = "shared"
  task_definition = aws_ecs_task_definition.worker.family
  desired_count   = 1

  capacity_provider_strategy {
    capacity_provider = "FARGATE"
    weight            = 1
  }
}

resource "aws_appautoscaling_target" "worker" {
  resource_id  = "service/shared/${aws_ecs_service.worker.name}"
  min_capacity = 1
  max_capacity = 8

  suspended_state { dynamic_scaling_in_suspended = true }
}

resource "aws_appautoscaling_scheduled_action" "night" {
  name        = "night"
  resource_id = aws_appautoscaling_target.worker.resource_id
  schedule    = "cron(0 22 * * ? *)"
  timezone    = "Europe/Paris"

  scalable_target_action {
    min_capacity = 0
    max_capacity = 0
  }
}
