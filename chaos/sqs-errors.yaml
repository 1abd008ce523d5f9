description: SQS throttles, fails, stalls and loses replies, no more often than an SDK's default retries absorb.
needs: [queue]
steps:
  - {do: {sqs-error: {kind: throttle, on: receive}}}
  - {do: {sqs-error: {kind: reply-lost, on: receive}}}
  - {do: {sqs-error: {kind: delay, on: receive, delay: 500ms}}}
  - {do: {sqs-error: {kind: 500, on: delete}}}
  - {do: {sqs-error: {kind: reply-lost, on: delete}}}
