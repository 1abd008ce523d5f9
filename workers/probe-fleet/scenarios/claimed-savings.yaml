description: Three of four workers are on Spot at 66% off, which is said to save 67%.
needs: [simulate]
service:
  desired_count: 4
  capacity_providers: [{name: FARGATE, weight: 1}, {name: FARGATE_SPOT, weight: 3}]
  scaling: {min_capacity: 4}
prices: {spot_discount: 0.66}
duration: 30d
