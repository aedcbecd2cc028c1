# Age and training in one fit. Each person has two sessions, which the simulation calls conditions.
model: tcm
data: {path: unused.csv}
options: {deadline: 2.5}
parameters:
  alpha: {formula: age * condition}
  gamma: {formula: age * condition}
  nu: {formula: age * condition}
simulate:
  groups: {all: 130}
  conditions: [before, trained]
  blocks: 2
  covariates: {age: "uniform(20, 80)"}
  effects:
    alpha: {age: -0.008, "condition[T.trained]": 0.2}
    gamma: {age: -0.005}
    nu: {"condition[T.trained]": 0.1}
