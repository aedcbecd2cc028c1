model: task_switching
data:
  path: colour_shape/{participant}_task-taskswitch_events.tsv
  columns: {task: ColorShapeProbe, correct: CorrectResp, congruent: Congruency, rt: ReactionTime}
  values:
    task: {colour: [COLOR, C], shape: [SHAPE, S]}
    congruent: {true: [CONGRUENT], false: [INCONGRUENT]}
  exclude: {participant: sub-10235}  # 7 of 96 right
options: {deadline: 2}
