x-app: &app
  build: {context: ., target: runtime}
  env_file: [app.env, {path: local.env, required: false}]
  depends_on: {db: {condition: service_healthy}, localstack: {condition: service_started}, queues: {condition: service_completed_successfully}}

services:
  web:
    <<: *app
    command: gunicorn app:web
    ports: ["8000:8000"]
  worker:
    <<: *app
    command: python -m app.consume --name "${WORKER_NAME:-night shift}"
    stop_grace_period: 1m30s
    init: true
    volumes: ["~/.aws:/root/.aws:ro", ".:/app:ro", /app/.venv]
    environment:
      - QUEUE_URL=http://localstack:4566/000000000000/${QUEUE:-orders}
      - S3_ENDPOINT=http://localstack:4566
      - CACHE_URL=redis://cache:6379/0
      - PRICE=$$5
      - LOG_LEVEL=debug
  db: {image: "postgres:16"}
  cache: {image: "redis:7"}
  localstack: {image: localstack/localstack}
  queues: {image: amazon/aws-cli, depends_on: [localstack]}
