# The switching sample under a model with no task activations. After fitting both:
#   cartsfit compare ../../data_samples/switching.yaml switching_racing_diffusion.yaml
model: racing_diffusion
data:
  path: ../../data_samples/switching.csv
parameters:
  # matches is the response that the cued task calls for, and distractor the one that the other task does.
  v: {formula: (matches + distractor) * switch + matches:log(game)}
