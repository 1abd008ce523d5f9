# The `ecs` service as `spotdrill run` and `spotdrill up` start it. Tasks find their metadata and the gateway here.
# The engine stays outside and runs its relay in this container through `docker exec`, so the service keeps no
# state, publishes no port and has no Docker socket.
services:
  ecs:
    image: ${SPOTDRILL_BASE_IMAGE:-python:3.12-slim}
    entrypoint: [sleep, infinity]
    user: "65534"
    read_only: true
    cap_drop: [ALL]
    networks: [tasks]
networks:
  tasks:
    internal: true
    driver_opts:
      com.docker.network.bridge.inhibit_ipv4: "true" # the host takes no address here, so there is no router
