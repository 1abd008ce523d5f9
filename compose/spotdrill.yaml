# What a plain `docker compose up` keeps running: two tasks of the reference worker.
worker:
  image: ${env.SPOTDRILL_WORKER_IMAGE}
  env:
    RESULTS_BUCKET: ${results.name}
  stop_timeout: 115s
service: {desired_count: 2, launch_time: 5s}
queue: {name: probes, visibility_timeout: 90s, max_receive_count: 5}
jobs: {items: 20, max_duration: 15s, poison: not JSON}
done:
  writes: {s3: probe-results}
