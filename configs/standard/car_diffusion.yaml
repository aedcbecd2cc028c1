# The CAR sample under a model with no memory. After fitting both:
#   cartsfit compare ../../data_samples/car.yaml car_diffusion.yaml
model: diffusion
data:
  path: ../../data_samples/car.csv
options:
  deadline: 2.5
parameters:
  # Positive drifts point to "old". A mean for each kind of pair.
  v: {formula: 0 + pair_type}
