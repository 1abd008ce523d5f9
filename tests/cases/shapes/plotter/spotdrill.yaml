# expect: lost
# cause: error-acknowledged
# scenarios: refuse-PutObject-plots
worker:
  command: python app.py
  env: {SQS_URL: "${queue.url}", PLOT_BUCKET: plots}
stubs:
  data: {host: data.gliders.example, reply: {json: {depths: [3, 20, 41]}}}
jobs: {count: 2, body: {data_url: "https://data.gliders.example/deployments/${job.id}"}}
done: {writes: {s3: plots}}
