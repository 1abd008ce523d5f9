# A standing testbed with nothing to install but Docker: `docker compose up` in this folder.
# Once it is stopped, the verdict is at the end of `docker compose logs ecs`.
name: spotdrill

services:
  localstack:
    extends: {file: localstack.yaml, service: localstack}
    tmpfs: ["/var/lib/localstack:exec"] # the image makes this a volume, which a plain `down` would leave

  # The fake ECS. Here it runs the engine itself, and so it needs the Docker socket to start tasks.
  ecs:
    pull_policy: build
    build:
      context: ..
      dockerfile: compose/ecs.Dockerfile
      network: ${SPOTDRILL_BUILD_NETWORK:-default}
      args:
        SPOTDRILL_BASE_IMAGE: ${SPOTDRILL_BASE_IMAGE:-python:3.12-slim}
    command: [up, --backend, "http://localstack:4566", --port, "${SPOTDRILL_PORT:-4566}", --out, /tmp/spotdrill-out]
    environment:
      SPOTDRILL_TASKS_NETWORK: ${COMPOSE_PROJECT_NAME}_tasks
      SPOTDRILL_WORKER_IMAGE: ${SPOTDRILL_WORKER_IMAGE:-${COMPOSE_PROJECT_NAME}-worker}
      SPOTDRILL_BASE_IMAGE: ${SPOTDRILL_BASE_IMAGE:-python:3.12-slim}
    labels:
      spotdrill.standing: "true" # how `spotdrill fault` and `spotdrill status` find it
    ports:
      - 127.0.0.1:${SPOTDRILL_PORT:-4566}:${SPOTDRILL_PORT:-4566}
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
      - ${SPOTDRILL_TESTBED:-./spotdrill.yaml}:/testbed/spotdrill.yaml:ro
    networks: [default, tasks]
    depends_on:
      localstack: {condition: service_healthy}
    healthcheck:
      test: [CMD, spotdrill, status]
      interval: 5s
      retries: 36
    stop_grace_period: 3m # tasks drain and jobs settle before the verdict

  # Only the reference worker's image. The fake ECS starts its tasks.
  worker:
    image: ${COMPOSE_PROJECT_NAME}-worker
    pull_policy: build
    build:
      context: ../workers/probe
      network: ${SPOTDRILL_BUILD_NETWORK:-default}
      args:
        SPOTDRILL_BASE_IMAGE: ${SPOTDRILL_BASE_IMAGE:-python:3.12-slim}
    deploy: {replicas: 0}

networks:
  tasks:
    internal: true
    driver_opts:
      com.docker.network.bridge.inhibit_ipv4: "true" # the host takes no address here, so there is no router
