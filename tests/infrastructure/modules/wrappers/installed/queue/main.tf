variable "create" { default = true }
variable "create_dlq" { default = false }
variable "name" { type = string }
variable "fifo_queue" { default = false }
variable "dlq_name" { default = null }
variable "visibility_timeout_seconds" {
  type    = number
  default = null
}
variable "redrive_policy" {
  type    = any
  default = {}
}

locals {
  name     = try(trimsuffix(var.name, ".fifo"), "")
  dlq_name = try(coalesce(var.dlq_name, "${local.name}-dlq"), "")
}

resource "aws_sqs_queue" "this" {
  count                      = var.create ? 1 : 0
  name                       = var.fifo_queue ? "${local.name}.fifo" : local.name
  visibility_timeout_seconds = var.visibility_timeout_seconds
}

resource "aws_sqs_queue" "dlq" {
  count = var.create && var.create_dlq ? 1 : 0
  name  = local.dlq_name
}

resource "aws_sqs_queue_redrive_policy" "dlq" {
  count     = var.create && var.create_dlq ? 1 : 0
  queue_url = aws_sqs_queue.this[0].url
  redrive_policy = jsonencode(merge(
    { deadLetterTargetArn = aws_sqs_queue.dlq[0].arn, maxReceiveCount = 5 },
    var.redrive_policy, # the caller's wins
  ))
}

output "url" { value = try(aws_sqs_queue.this[0].url, null) }
