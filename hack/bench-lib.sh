# shellcheck shell=bash
# What the benchmarks share. Each figure is a file in $results, with one line for each run.
export STATE=${STATE:-$CACHE/bench} RUNS=${RUNS:-5}
results=$STATE/results

now() { date +%s.%N; }
since() { awk -v start="$1" -v end="$(now)" 'BEGIN {printf "%.2f", end - start}'; }
record() { mkdir -p "$results"; echo "$2" >>"$results/$1"; }
summary() { sort -n "$results/$1" | awk '{v[NR] = $1} END {printf "%s (%s to %s)", v[int((NR + 1) / 2)], v[1], v[NR]}'; }
