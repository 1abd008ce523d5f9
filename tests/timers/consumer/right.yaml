# expect: pass
# scenarios: interrupt-working kill-deleting
worker: {command: node worker.js, stop_timeout: 120s, env: {WAIT_MS: "118000"}}
queue: {visibility_timeout: 45s, max_receive_count: 5}
jobs: {count: 3, max_duration: 110s}
done: {log: '^stored '}
