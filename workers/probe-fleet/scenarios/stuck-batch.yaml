description: A batch outlasts the drain, and must be released while it is still hidden. Waits out the real drain.
services:
  worker: {desired_count: 1, scaling: null}
  coordinator: &off {desired_count: 0}
  crawler: *off
  reader: *off
deny: [late-release]
steps:
  - {do: {send: {count: 1, kind: stuck}}}
  - {at: working, do: interrupt}
