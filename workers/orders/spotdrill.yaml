worker:
  command: python3 worker.py
  stop_timeout: 60s
  env:
    DATABASE_URL: ${dependencies.db.url}
    REDIS_URL: ${dependencies.cache.url}
queue: {visibility_timeout: 4m, max_receive_count: 5}
resources: {buckets: [invoices]}
dependencies:
  db: {server: postgres, sql: schema.sql}
  cache: redis
stubs:
  payments: {host: api.payments.example, reply: {json: {id: ch_1}}, once: true}
jobs:
  count: 1
  id: uuid
  max_duration: 130s
  before: psql ${dependencies.db.url} -c "insert into orders (id) values ('${job.id}')"
done:
  check: psql ${dependencies.db.url} -Atc "select id from orders where status = 'paid'"
expect:
  never:
    check: psql ${dependencies.db.url} -Atc "select id from orders where status = 'failed'"
