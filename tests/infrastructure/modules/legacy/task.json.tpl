[
  {
    "name": "app",
    "image": "ingestor:7",
    "essential": "true",
    "entrypoint": ["/bin/run"],
    "stopTimeout": "${drain}",
    "environment": [
      {"name": "SQS_URL", "value": "${queue_url}"},
      {"name": "DB_PASSWORD", "value": "${password}"},
      {"name": "GREETING", "value": "grüß dich"}
    ]
  }
]
