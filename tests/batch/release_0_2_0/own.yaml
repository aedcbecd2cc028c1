model: own.py
data: {path: dots.csv}
sampler: {moves: classic, chains: 4, iterations: 20, burn_in: 10, max_iterations: 20}
output: stored/own
