model: diffusion
data: {path: planned.csv}
options:
  deadline: 3
parameters:
  v: {formula: age * session}
  a: {formula: 0 + session}
  t0: {formula: age + session}
  w: {fixed: 0.5}
simulate:
  groups: {all: 24}
  covariates: {age: "uniform(20, 80)"}
  factors: {session: [baseline, trained]}
  trials: 160
  values: {v: 1.5, a: 1.4, t0: 0.35}
  effects:
    v: {age: -0.005, "session[T.trained]": 1.4, "age:session[T.trained]": -0.018}
    t0: {age: 0.005}
  spread:
    v: 0.3
    "v:session[T.trained]": 0.2
    "a:session[baseline]": 0.25
    "a:session[trained]": 0.25
    "t0:session[T.trained]": 0.05
  correlations: {"a:session[baseline]": {"a:session[trained]": 0.8}}
sampler: {stop_early: true}
