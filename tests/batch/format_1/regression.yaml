model: regression
data: {path: car.csv}
options: {formula: "log1p(rt) ~ new + recombined", family: linear}
sampler: {moves: classic, chains: 4, iterations: 18, burn_in: 10, max_iterations: 18}
output: stored/regression
