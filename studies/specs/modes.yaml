# Every default, in keys that release 0.2.0 knows too.
model: task_switching
data: {path: switching_one_person.parquet}
