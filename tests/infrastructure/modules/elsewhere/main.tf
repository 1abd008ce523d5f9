# The queue belongs to another root module, and some figures are in Parameter Store.
data "terraform_remote_state" "queues" {
  backend = "s3"
  config  = { bucket = "state", key = "queues.tfstate" }
}

data "aws_ssm_parameter" "drain" { name = "/mail/drain" }

variable "spot_weight" { type = number }

resource "aws_ecs_task_definition" "mail" {
  family                = "mail"
  cpu                   = 1024
  container_definitions = <<-EOT
    [{
      "name": "mail",
      "image": "mail:1",
      "stopTimeout": ${data.aws_ssm_parameter.drain.value},
      "linuxParameters": {"initProcessEnabled": true},
      "environment": [{"name": "MAIL_QUEUE_URL", "value": "${data.terraform_remote_state.queues.outputs.mail_url}"}]
    }]
  EOT
}

resource "aws_ecs_service" "mail" {
  name            = "mail"
  task_definition = aws_ecs_task_definition.mail.arn
  desired_count   = 2

  capacity_provider_strategy {
    capacity_provider = "FARGATE_SPOT"
    weight            = var.spot_weight
  }
}
