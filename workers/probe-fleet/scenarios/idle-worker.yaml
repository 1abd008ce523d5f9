description: An idle worker is interrupted with its long poll open, and then a batch arrives.
services:
  worker: {desired_count: 1, scaling: null}
  coordinator: &off {desired_count: 0}
  crawler: *off
  reader: *off
steps:
  - {at: polling, do: interrupt}
  - {at: stopped, do: {send: 1}}
