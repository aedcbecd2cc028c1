model: regression
data: {path: dots.csv, columns: {condition: ""}}
options: {formula: "log(rt) ~ evidence + age"}
sampler: {moves: classic, chains: 4, iterations: 20, burn_in: 10, max_iterations: 20}
output: stored/covariate
