# Two-choice decisions: the diffusion model.
#
#   cartsfit check config.yaml     look over the data and the priors
#   cartsfit fit config.yaml       draws and tables go to results/config/
#   cartsfit predict config.yaml   correct and error RTs beside the model's
#   cartsfit report config.yaml    one page with the figures
#
# Paths are relative to this file. Only `model` and `data.path` are required.
model: diffusion              # for any number of responses: racing_diffusion or lba
# pooling: none               # each person alone; the default fits each group hierarchically

data:
  # trials.csv is simulated. Put yours here: Parquet, CSV, TSV or xlsx; a glob; or raw/{participant}.csv.
  # One row a trial: participant, group, stimulus (the correct response), response (empty for none), rt,
  # and whatever the formulas name. In place of stimulus and response, `correct` (1 or 0) will do.
  path: trials.csv
  # participants: people.csv                       # joined on participant, to give group or age
  # columns: {stimulus: direction, rt: key_rt}     # our name: your file's name
  # values: {response: {left: [f], right: [j]}}    # our value: your file's values
  # rt_unit: ms                                    # default: s
  # rt_min: 0.15                                   # seconds; faster trials are not scored
  # keep_rows: phase == "main"                     # other rows are not trials
  # exclude: {participant: [s07]}                  # whole people or groups
  # accept: [s03]                                  # fit them although they fail the screening

options:
  responses: [left, right]    # the lower bound, then the upper. Leave it out with `correct`
  deadline: 3                 # seconds; a missing response is a timeout. none leaves it unscored
  # contaminant: 0.02         # a fixed share of guesses; the default estimates it

parameters:                   # `cartsfit check` lists them with their priors
  v: {formula: stimulus}      # drift. Its effect is the difference between the stimuli's drifts
  a: {formula: emphasis}      # boundary separation, on the log scale
  # w: {fixed: 0.5}           # no bias in the start
  # t0: {mu: "normal(-1.2, 0.5)"}   # a prior for the group's mean, on the log scale
  # sv: {formula: 1}          # frees the drift's variability between trials; likewise sw and st0

sampler:
  chains: 96
  iterations: 2500            # burn-in included
  burn_in: 500
  seed: 1
  # max_iterations: 10000     # a unit that has not converged goes on up to this
  # stop_early: true          # end each unit as soon as it has converged

# For `cartsfit simulate` and `cartsfit recover`. Without groups they use your data's own design.
# simulate:
#   blocks: 4                 # of 100 trials
#   factors: {emphasis: [accuracy, speed]}
#   effects: {a: {"emphasis[T.speed]": -0.4}}     # on the link scale
#   groups: {all: 20}

# For `cartsfit slurm`. What you leave out is estimated.
# slurm: {time: "2:00:00", memory: 4G, partition: short, setup: [module load python]}

# output: results/config      # the default: results/<this file's stem>
