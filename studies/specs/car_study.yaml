# A study of the published one's size, with the default priors.
model: tcm
data: {path: unused.csv}
options: {deadline: 2.5}
simulate:
  blocks: 4
  groups:
    young: 80
    older: {people: 50, shift: {alpha: -0.4, gamma: -0.3, nu: -0.1, a: 0.1, t0: 0.35}}
