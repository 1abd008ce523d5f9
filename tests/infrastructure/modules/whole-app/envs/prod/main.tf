# A folder for each environment. An API sends, a worker reads, and a function rescues it from a drought.
provider "aws" { region = "us-west-2" }

module "app" {
  source = "../../modules/app"
  sizes  = { worker = { count = 2, spot = true, drain = 118 }, api = { count = 3, port = 8000 } }
}
