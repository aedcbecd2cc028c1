model: task_switching
data: {path: switching.csv}
sampler: {moves: classic, chains: 4, iterations: 20, burn_in: 10, max_iterations: 20}
output: stored/timeouts
