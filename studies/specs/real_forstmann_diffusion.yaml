# The diffusion model that Stan and EMC2 fitted to Forstmann et al. (2008), under their priors.
model: diffusion
data: {path: forstmann.csv}
options:
  responses: [left, right]
  contaminant: 1e-9           # the reference floors each trial's likelihood at 1e-10
correlations: all
parameters:
  v:
    formula: stimulus
    mu: normal(0, 1)
    sigma: half_t(2, 0.3)
    terms:
      stimulus[T.right]: {mu: "normal(0, 1)", sigma: "half_t(2, 0.3)"}
  a:
    formula: C(emphasis, contr.treatment('speed'))
    mu: normal(0, 1)
    sigma: half_t(2, 0.3)
    terms:
      C(emphasis, contr.treatment('speed'))[T.neutral]: {mu: "normal(0, 1)", sigma: "half_t(2, 0.3)"}
      C(emphasis, contr.treatment('speed'))[T.accuracy]: {mu: "normal(0, 1)", sigma: "half_t(2, 0.3)"}
  w: {mu: "normal(0, 1.6)", sigma: "half_t(2, 0.48)"}   # a logit is 1.6 times the reference's probit
  t0: {mu: "normal(0, 1)", sigma: "half_t(2, 0.3)"}
