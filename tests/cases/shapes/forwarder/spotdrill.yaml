# expect: pass
# scenarios: clean interrupt-working kill-deleting
worker:
  command: ./worker
  env: {APP_URL: "https://app.internal.example/jobs"}
stubs:
  app: {host: app.internal.example, delay: 2s}
done: {stub: app}
