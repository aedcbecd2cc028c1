# Age and training in one fit. studies/convergence.py draws the design.
model: tcm
data: {path: unused.csv}
options: {deadline: 2.5}
parameters:
  alpha: {formula: age * session}
  gamma: {formula: age * session}
  nu: {formula: age * session}
simulate:
  groups: {all: 130}
  blocks: 2
  covariates: {age: "uniform(20, 80)"}
  factors: {session: [pre, post]}
