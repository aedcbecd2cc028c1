# Continuous associative recognition: the temporal context model with a Wiener diffusion.
#
#   cartsfit check config.yaml     look over the data and the priors
#   cartsfit fit config.yaml       draws and tables go to results/config/
#   cartsfit report config.yaml    one page with the figures
#
# Paths are relative to this file. Only `model` and `data.path` are required.
model: tcm
# pooling: none               # each person alone; the default fits each group hierarchically
# priors: published           # the paper's, for a replication

data:
  # trials.csv is simulated. Put yours here: Parquet, CSV, TSV or xlsx; a glob; or raw/{participant}.csv.
  # One row a trial: participant, group, block, trial, item_a, item_b, response (old, new, empty), rt.
  path: trials.csv
  # participants: people.csv                       # joined on participant, to give group
  # columns: {item_a: img_L, rt: resp_rt}          # our name: your file's name
  # values: {response: {old: [4], new: [1]}}       # our value: your file's values
  # rt_unit: ms                                    # default: s
  # rt_min: 0.35                                   # seconds; faster trials update memory, unscored
  # keep_rows: phase == "main"                     # other rows are not trials
  # exclude: {participant: [s07]}                  # whole people, groups or blocks
  # accept: [s03]                                  # fit them although they fail the screening
  # score_where: trial > 1                         # never delete rows: the history is the model

options:
  deadline: 2.5               # seconds; a missing response is a timeout. none leaves it unscored
  # contaminant: 0.02         # a fixed share of guesses; the default estimates it
  # t0_max: 1.5               # seconds, or fastest_rt

# parameters:                 # `cartsfit check` lists them with their priors
#   kappa: {fixed: 1}
#   a: {formula: block}       # any column, within or between people
#   tau: {mu: "normal(-2, 1)", sigma: "half_normal(1)"}

sampler:
  chains: 96
  iterations: 2500            # burn-in included
  burn_in: 500
  seed: 1
  # max_iterations: 10000     # a unit that has not converged goes on up to this
  # stop_early: true          # end each unit as soon as it has converged

# For `cartsfit simulate` and `cartsfit recover`. Without groups they use your data's own design.
# simulate:
#   blocks: 4
#   groups:
#     young: {people: 20}
#     older: {people: 20, shift: {alpha: -0.4}}   # on the link scale

# For `cartsfit slurm`. What you leave out is estimated.
# slurm: {time: "2:00:00", memory: 4G, partition: short, setup: [module load python]}

# output: results/config      # the default: results/<this file's stem>
