# Cued task switching: task activation with racing Wald accumulators.
#
#   cartsfit check config.yaml     look over the data and the priors
#   cartsfit fit config.yaml       draws and tables go to results/config/
#   cartsfit report config.yaml    one page with the figures
#
# Paths are relative to this file. Only `model` and `data.path` are required.
model: task_switching
# pooling: none               # each person alone; the default pools if every group has 5 people
# priors: published           # the paper's, for a replication

data:
  # trials.csv is simulated. Put yours here: Parquet, CSV, TSV or xlsx; a glob; or raw/{participant}.csv.
  # One row a trial: participant, group, game, trial, task, rt, and then either
  #   response, with a column named after each task that holds the response it calls for, or
  #   correct and congruent.
  path: trials.csv
  # participants: people.csv                       # joined on participant, to give group
  # columns: {task: cue, rt: ReactionTime}         # our name: your file's name
  # values: {task: {colour: [COLOR, C], shape: [SHAPE, S]}}   # our value: your file's values
  # rt_unit: ms                                    # default: s
  # keep_rows: phase == "main"                     # other rows are not trials
  # exclude: {participant: [s07]}                  # whole people, groups or games
  # accept: [s03]                                  # fit them although they fail the screening
  # score_where: trial > 1                         # never delete rows: the history is the model

options:
  activation: exact           # previous_run is the paper's approximation
  # practice: none            # the default only when everyone has one game
  # responses: 4              # how many there are, for a table with correct and congruent
  # contaminant: 0.05         # a fixed share of guesses; the default estimates it
  # deadline: 5               # seconds; needed if a response is missing, which is then a timeout

# parameters:                 # `cartsfit check` lists them with their priors
#   tau_h: {fixed: 0}
#   alpha: {formula: switch}  # a threshold that differs on switch trials

sampler:
  chains: 96
  iterations: 2500            # burn-in included
  burn_in: 500
  seed: 1
  # max_iterations: 10000     # a unit that has not converged goes on up to this
  # stop_early: true          # end each unit as soon as it has converged

# For `cartsfit simulate` and `cartsfit recover`. Without groups they use your data's own design.
# simulate:
#   games: 60
#   groups:
#     young: {people: 20}
#     older: {people: 20, shift: {theta_c: -0.15}}   # on the link scale

# For `cartsfit slurm`. What you leave out is estimated.
# slurm: {time: "2:00:00", memory: 4G, partition: short, setup: [module load python]}

# output: results/config      # the default: results/<this file's stem>
