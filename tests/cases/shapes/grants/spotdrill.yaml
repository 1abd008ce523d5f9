# expect: stranded
# cause: prefetch-abandoned
# scenarios: clean interrupt-polling
worker:
  command: node app.js
  env: {EVENTS_QUEUE_URL: "${queue.url}", POSTGRES_URL: "${dependencies.db.url}"}
queue: {visibility_timeout: 2m}
dependencies:
  db: {server: postgres, sql: schema.sql}
jobs:
  id: integer
  body: {detail: {opportunity: {id: "${job.id}", title: Bridges}}}
done:
  check: psql ${dependencies.db.url} -Atc "select id from grants"
