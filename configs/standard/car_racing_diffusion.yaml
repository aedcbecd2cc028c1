# The CAR sample under a model with no memory. After fitting both:
#   cartsfit compare ../../data_samples/car.yaml car_racing_diffusion.yaml
model: racing_diffusion
data:
  path: ../../data_samples/car.csv
options:
  deadline: 2.5
parameters:
  # A drift for each response to each kind of pair.
  v: {formula: matches * pair_type}
  B: {formula: accumulator}   # a bias toward one response, as the TCM has in w
