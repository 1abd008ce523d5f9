# Everything goes through general modules from a registry, with `create` switches and nulls that are filtered out.
variable "image" { type = string }

module "queue" {
  source  = "acme/sqs/aws"
  version = "~> 4.0"

  name                       = "exports"
  visibility_timeout_seconds = 15 * 60
  create_dlq                 = true
  redrive_policy             = { maxReceiveCount = 4 }
}

module "service" {
  source = "git::https://git.example/modules.git//service?ref=v5"

  name = "exporter"
  capacity_provider_strategy = {
    base = { capacity_provider = "FARGATE", base = 2, weight = 1 }
    spot = { capacity_provider = "FARGATE_SPOT", weight = 4 }
  }
  containers = {
    app = {
      image        = var.image
      stop_timeout = 95
      environment  = [{ name = "EXPORTS", value = module.queue.url }]
    }
  }
}
