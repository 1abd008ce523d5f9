# Linux Fargate, in US dollars an hour. Spot prices move, so set `prices:` in a testbed from your own bill.
us-east-1:  # from https://vantage.sh/blog/fargate-pricing; the Spot discount is what workers/probe-fleet's design assumes
  as_of: "2025"
  on_demand:
    X86_64: {vcpu: 0.04048, gb: 0.004445}
    ARM64: {vcpu: 0.03238, gb: 0.00356}
  spot_discount: 0.66
ap-northeast-1:  # from the published account of the design in workers/drought-fallback
  as_of: "2025"
  on_demand:
    X86_64: {vcpu: 0.05056, gb: 0.00553}
    ARM64: {vcpu: 0.04045, gb: 0.00442}  # derived: 20% off x86, as in us-east-1
  spot:
    X86_64: {vcpu: 0.01595, gb: 0.00175}
  spot_discount: 0.68
