# A hierarchical logistic regression on the sample's young group, whose responses are simulated afresh.
model: regression
data: {path: ../../data_samples/car.csv, rt_min: 0, exclude: {group: [older], block: [2, 3, 4]}}
options: {formula: old ~ d_recombined + d_new, family: logistic}
parameters:
  Intercept: {mu: "normal(1.5, 1)", sigma: "half_normal(1)"}
  d_recombined: {mu: "normal(2.5, 1)", sigma: "half_normal(1)"}
  d_new: {mu: "normal(4, 1)", sigma: "inv_gamma(4, 3)"}
sampler: {stop_early: true}
