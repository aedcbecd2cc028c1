model: tcm
data: {path: car.csv}
options: {deadline: 2.5}
sampler: {moves: classic, chains: 4, iterations: 18, burn_in: 10, max_iterations: 18}
output: stored/tcm
