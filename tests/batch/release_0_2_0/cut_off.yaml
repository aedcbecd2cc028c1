model: tcm
data: {path: car.csv, score_where: rt < 2}
options: {deadline: 2.5}
parameters: {a: {mu: "normal(0.5, 1)"}, kappa: {fixed: 1}}
sampler: {moves: classic, chains: 4, iterations: 20, burn_in: 10, max_iterations: 20}
output: stored/cut_off
