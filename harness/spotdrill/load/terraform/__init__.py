"""Terraform, read from this machine's files alone and translated into CloudFormation's terms.

Two front ends give the same list of instances: `module` evaluates a root module's folder, and `shown` reads the JSON
of `terraform show`. `translation` turns that list into a template.
"""
