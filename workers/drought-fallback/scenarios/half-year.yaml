description: 183 days, with four droughts that start near 10:00 on a weekday, and interruptions now and then.
needs: [simulate]
start: 2025-04-01T00:00:00+09:00
simulate:
  interruptions: {every: 30d}
steps:
  - {after: 22d9h50m, do: {drought: {for: 2h}}}  # Wednesday 23 April, 09:50
  - {do: {interrupt: {provider: FARGATE_SPOT}}}
  - {after: 43d10m, do: {drought: {for: 45m}}}  # Thursday 5 June, 10:00
  - {do: {interrupt: {provider: FARGATE_SPOT}}}
  - {after: 46d23h55m, do: {drought: {for: 3h}}}  # Tuesday 22 July, 09:55
  - {do: {interrupt: {provider: FARGATE_SPOT}}}
  - {after: 48d10m, do: {drought: {for: 1h}}}  # Monday 8 September, 10:05
  - {do: {interrupt: {provider: FARGATE_SPOT}}}
duration: 183d
expect: {ends_on: FARGATE_SPOT}
