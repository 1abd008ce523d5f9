description: A malformed message arrives ahead of a healthy one.
services:
  worker: {desired_count: 1, scaling: null}
  coordinator: &off {desired_count: 0}
  crawler: *off
  reader: *off
steps:
  - {do: {send: {count: 1, kind: poison}}}
  - {do: {send: 1}}
