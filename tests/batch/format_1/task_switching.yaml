model: task_switching
data: {path: switching.csv}
sampler: {moves: classic, chains: 4, iterations: 18, burn_in: 10, max_iterations: 18}
output: stored/task_switching
