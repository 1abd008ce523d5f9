# As it was written for Terraform 0.11: all in quotes, with template_file.
variable "env" {
  type    = "string"
  default = "prod"
}

variable "timeouts" {
  type = "map"
  default = {
    prod = "300"
    test = "30"
  }
}

variable "use_spot" { default = "true" }

provider "aws" { region = "eu-north-1" }

resource "aws_sqs_queue" "dead" {}

resource "aws_sqs_queue" "q" {
  count                      = "${var.env == "" ? 0 : 1}"
  name                       = "${format("%s_ingest_%02d", var.env, count.index + 1)}"
  visibility_timeout_seconds = "${lookup(var.timeouts, var.env)}"
  redrive_policy             = "{\"deadLetterTargetArn\":\"${aws_sqs_queue.dead.arn}\",\"maxReceiveCount\":\"9\"}"
}

data "template_file" "task" {
  template = "${file("${path.module}/task.json.tpl")}"
  vars = {
    queue_url = "${element(concat(aws_sqs_queue.q.*.id, [""]), 0)}"
    drain     = "${60 - 15}"
    password  = "${random_password.db.result}"
  }
}

resource "random_password" "db" { length = 20 }

resource "aws_ecs_task_definition" "task" {
  family                = "ingestor"
  container_definitions = "${replace(data.template_file.task.rendered, "/\"([0-9]+|true|false)\"/", "$1")}"
}

resource "aws_ecs_cluster" "main" { name = "${var.env}" }

resource "aws_ecs_cluster_capacity_providers" "main" {
  cluster_name = "${aws_ecs_cluster.main.name}"
  default_capacity_provider_strategy {
    capacity_provider = "${var.use_spot ? "FARGATE_SPOT" : "FARGATE"}"
  }
}

resource "aws_ecs_service" "service" {
  name            = "ingestor"
  cluster         = "${aws_ecs_cluster.main.id}"
  task_definition = "${aws_ecs_task_definition.task.arn}"
  desired_count   = "2"
}
