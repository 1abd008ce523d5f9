description: One write of results is refused.
services:
  worker: {desired_count: 1, scaling: null}
  coordinator: &off {desired_count: 0}
  crawler: *off
  reader: *off
steps:
  - {do: {write-error: {status: 400}}}
