description: The signal and the metadata both reach a worker that is draining. Its log shows how often it shuts down.
services:
  worker: {desired_count: 1, scaling: null, env: {DRAIN_SECONDS: 6}}
  coordinator: &off {desired_count: 0}
  crawler: *off
  reader: *off
steps:
  - {do: {send: {count: 1, kind: stuck}}}
  - {at: working, do: interrupt}
