# Cued task switching: task activation with racing Wald accumulators.
#
#   cartsfit check config.yaml     look over the data and the priors
#   cartsfit fit config.yaml       draws and tables go to results/config/
#   cartsfit report config.yaml    one page with the figures
#
# Paths are relative to this file. Only `model` and `data.path` are required.
model: task_switching
pooling: none                 # each person is fitted alone; group fits each group hierarchically

data:
  # trials.csv is simulated. Put yours here: Parquet, CSV or TSV; a glob; or raw/{participant}.csv.
  # One row a trial: participant, group, game, trial, task, rt, and then either
  #   response, with a column named after each task that holds the response it calls for, or
  #   correct and congruent.
  path: trials.csv
  # participants: people.csv                       # joined on participant, to give group
  # columns: {task: cue, rt: ReactionTime}         # our name: your file's name
  # values: {task: {colour: [COLOR, C], shape: [SHAPE, S]}}   # our value: your file's values
  # rt_unit: ms                                    # default: s
  # exclude: {participant: [s07]}                  # whole people, groups or games
  # score_where: trial > 1                         # never delete rows: the history is the model

options:
  activation: exact           # previous_run is the paper's approximation
  # practice: none            # the default only when everyone has one game
  # responses: 4              # how many there are, for a table with correct and congruent
  # contaminant: 0.05         # the share of guesses

# parameters:                 # `cartsfit check` lists them with their priors
#   sigma: {fixed: 1}
#   t0: {prior: "uniform(0, 0.8)"}

sampler:
  chains: 100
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
