model: task_switching
data: {path: ebb_and_flow.parquet, score_where: trial > 1}
sampler: {stop_early: true}
