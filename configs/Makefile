# Both papers' analyses, from trials to reports. Copy this folder, then:
#
#   make                                   everything, on simulated data of the studies' size
#   make YOUNG=8 OLDER=5 PER_AGE=2 GAMES=8 LONG_PER_AGE=2 LONG_GAMES=80
#                                          the same, small (to change the sizes later, remove results/)
#   make car CAR_TRIALS=mine.csv           one paper's analyses on your own trials
#   make long-practice LONG_TRIALS=...     the switching paper's players with up to 1,000 games
#   make switch                            beyond the paper: what a switch and the task change
#   make protocols                         the papers' own samplers, which do not converge
#   make recovery                          how well each design recovers the parameters
#
# Each command uses every core, so there is no need for -j. Make cannot take paths with spaces.

CARTSFIT ?= cartsfit
CAR_TRIALS ?= results/car/trials.parquet
SWITCHING_TRIALS ?= results/switching/trials.parquet
LONG_TRIALS ?= results/switching/long_trials.parquet
# More for every command on one study, as in CAR_SET='--set data.columns.rt=resp_rt'
CAR_SET ?=
SWITCHING_SET ?=
# More for every fit, as in FIT=--allow-unconverged
FIT ?=

YOUNG ?= 80
OLDER ?= 50
BLOCKS ?= 4
PER_AGE ?= 167
GAMES ?= 60
LONG_PER_AGE ?= 20
LONG_GAMES ?= 1000

AGES := 21-30 31-40 41-50 51-60 61-70 71-80
REGRESSIONS := $(foreach trials,all recombined intact,choice_$(trials) rt_$(trials))
CAR_MODELS := car/replication car/kappa_0 car/kappa_1
SWITCHING_MODELS := switching/replication switching/exact

# In a spec, paths are relative to the spec file; on make's command line, to this folder.
car_data = --set 'data.path=$(abspath $(CAR_TRIALS))' $(CAR_SET)
switching_data = --set 'data.path=$(abspath $(SWITCHING_TRIALS))' $(SWITCHING_SET)
spec = $(1).yaml $($(patsubst %/,%,$(dir $(1)))_data)
in_results = $(patsubst %,results/%/$(2),$(1))

.PHONY: all car regressions switching long-practice switch protocols recovery
.DELETE_ON_ERROR:
.SECONDARY:

all: car switching long-practice
car: regressions $(call in_results,$(CAR_MODELS),report.html)
regressions: $(call in_results,$(addprefix car/,$(REGRESSIONS)),report.html)
switching: $(call in_results,$(SWITCHING_MODELS),report.html)
long-practice: results/switching/long_practice/report.html
switch: results/switching/switch/report.html
protocols: FIT += --allow-unconverged
protocols: $(call in_results,car/protocol switching/protocol,report.html)
recovery: $(call in_results,car/replication switching/replication,recovery.parquet)

results/car/trials.parquet: car/simulation.yaml
	$(CARTSFIT) simulate $< -o $@ --force --set simulate.blocks=$(BLOCKS) \
	    --set simulate.groups.young.people=$(YOUNG) --set simulate.groups.older.people=$(OLDER)

results/switching/trials.parquet: switching/simulation.yaml
	$(CARTSFIT) simulate $< -o $@ --force --set simulate.games=$(GAMES) \
	    $(AGES:%=--set simulate.groups.%.people=$(PER_AGE))

# The two oldest groups play on, and the youngest stops where it does in the main study.
results/switching/long_trials.parquet: switching/simulation.yaml
	$(CARTSFIT) simulate $< -o $@ --force --set simulate.games=$(LONG_GAMES) \
	    $(AGES:%=--set simulate.groups.%.people=$(LONG_PER_AGE)) \
	    --set 'data.include={group: [21-30, 61-70, 71-80]}' \
	    --set 'data.keep_rows=game <= $(GAMES) or group != "21-30"'

results/switching/long_practice/%: override SWITCHING_TRIALS = $(LONG_TRIALS)
results/switching/long_practice/manifest.json: switching/long_practice.yaml $(LONG_TRIALS)
	$(CARTSFIT) fit $(call spec,switching/long_practice) $(FIT)

results/car/%/manifest.json: car/%.yaml $(CAR_TRIALS)
	$(CARTSFIT) fit $(call spec,car/$*) $(FIT)

results/switching/%/manifest.json: switching/%.yaml $(SWITCHING_TRIALS)
	$(CARTSFIT) fit $(call spec,switching/$*) $(FIT)

results/%/predictions.parquet: results/%/manifest.json
	$(CARTSFIT) predict $(call spec,$*)

# Fig. S2 of the switching paper.
AFTER_ERRORS := results/switching/replication/predictions_by_run_position_practice_congruent_post_error.parquet
$(AFTER_ERRORS): results/switching/replication/manifest.json
	$(CARTSFIT) predict $(call spec,switching/replication) --by run_position,practice,congruent,post_error

results/%/recovery.parquet: results/%/manifest.json
	$(CARTSFIT) recover $(call spec,$*)
	$(CARTSFIT) report $(call spec,$*)

results/%/report.html: results/%/predictions.parquet
	$(CARTSFIT) report $(call spec,$*)

# A comparison goes to its first spec's folder, whose report then shows each alternative's predictions too.
results/car/replication/comparison.parquet: $(call in_results,$(CAR_MODELS),predictions.parquet)
	$(CARTSFIT) compare $(CAR_MODELS:=.yaml) $(car_data)

results/switching/replication/comparison.parquet: $(call in_results,$(SWITCHING_MODELS),predictions.parquet)
	$(CARTSFIT) compare $(SWITCHING_MODELS:=.yaml) $(switching_data)

results/car/replication/report.html: results/car/replication/comparison.parquet
results/switching/replication/report.html: results/switching/replication/comparison.parquet $(AFTER_ERRORS)
