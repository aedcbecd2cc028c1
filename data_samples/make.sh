#!/bin/sh
# Simulates the samples again, and gives `cartsfit init` its copies. Needs cartsfit on the PATH.
set -eu
cd "$(dirname "$0")"
for task in car switching diffusion; do
    cartsfit simulate "$task.yaml" -o "$task.csv" --force
    cp "$task.csv" "../cartsfit/cli/starters/$task/trials.csv"
done

# The tutorial's raw logs: two blocks of the first four people in each group, as a task program would save them.
mkdir -p tutorial/raw
awk -F, -v OFS=, '
    BEGIN { print "participant,age_group" > "tutorial/people.csv" }
    NR > 1 && $1 ~ /^s[01][1-4]$/ && $3 <= 2 {
        log_file = "tutorial/raw/" $1 "_car.csv"
        if (!started[$1]++) {
            print $1, $2 > "tutorial/people.csv"
            print "block,num_trial,img_L,img_R,pressed,resp_ms" > log_file
        }
        key = $7 == "old" ? 4 : $7 == "new" ? 1 : ""
        print $3, $4, $5 ".jpg", $6 ".jpg", key, $8 == "" ? "" : int(1000 * $8 + 0.5) > log_file
    }' car.csv

# The second tutorial's: a file for each person and session, which starts with two practice trials.
mkdir -p training/raw
cartsfit simulate training/plan.yaml -o training/planned.csv --force
awk -F, -v OFS=, '
    BEGIN { print "participant,age" > "training/people.csv" }
    NR > 1 {
        if (!met[$1]++) print $1, int($4 + 0.5) > "training/people.csv"
        log_file = "training/raw/" $1 "_" ($5 == "baseline" ? "pre" : "post") ".csv"
        if (!started[log_file]++) print "phase,acc,rt_ms\npractice,0,2410\npractice,1,1275" > log_file
        print "main", $6, $7 == "" ? "" : int(1000 * $7 + 0.5) > log_file
    }' training/planned.csv
rm training/planned.csv training/planned_truth.csv
