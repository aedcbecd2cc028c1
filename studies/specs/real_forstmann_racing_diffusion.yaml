# The racing diffusion model that EMC2 fitted to Forstmann et al. (2008), under its priors.
model: racing_diffusion
data: {path: forstmann.csv}
options:
  responses: [left, right]
  contaminant: 1e-9           # the reference floors each trial's likelihood at 1e-10
correlations: all
parameters:
  v:
    formula: matches
    mu: normal(0, 1)
    sigma: half_t(2, 0.3)
    terms:
      matches: {mu: "normal(0, 1)", sigma: "half_t(2, 0.3)"}
  B:
    formula: C(emphasis, contr.treatment('speed'))
    mu: normal(0, 1)
    sigma: half_t(2, 0.3)
    terms:
      C(emphasis, contr.treatment('speed'))[T.neutral]: {mu: "normal(0, 1)", sigma: "half_t(2, 0.3)"}
      C(emphasis, contr.treatment('speed'))[T.accuracy]: {mu: "normal(0, 1)", sigma: "half_t(2, 0.3)"}
  t0: {mu: "normal(0, 1)", sigma: "half_t(2, 0.3)"}
