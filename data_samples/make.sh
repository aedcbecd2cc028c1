#!/bin/sh
# Simulates the samples again, and gives `cartsfit init` its copies. Needs cartsfit on the PATH.
set -eu
cd "$(dirname "$0")"
for task in car switching; do
    cartsfit simulate "$task.yaml" -o "$task.csv" --force
    cp "$task.csv" "../cartsfit/cli/starters/$task/trials.csv"
done
