# shellcheck shell=bash
# Functions that the benchmarks share. Each measurement is a file in $results, with one line for each run.
export STATE=${STATE:-$CACHE/bench} RUNS=${RUNS:-5}
results=$STATE/results

now() { date +%s.%N; }
since() { awk -v start="$1" -v end="$(now)" 'BEGIN {printf "%.2f", end - start}'; }
record() { mkdir -p "$results"; echo "$2" >>"$results/$1"; }
summary() { sort -n "$results/$1" | awk '{v[NR] = $1} END {printf "%s (%s to %s)", v[int((NR + 1) / 2)], v[1], v[NR]}'; }
resident_megabytes() { awk '/^VmRSS/ {printf "%.1f", $2 * 1024 / 1e6}' "/proc/$1/status"; }
cpu_seconds() { awk -v hertz="$(getconf CLK_TCK)" '{printf "%.1f", ($14 + $15) / hertz}' "/proc/$1/stat"; }

process_in() { # the namespace of an operator. With several replicas, this prints the process of the leader.
  local container leader
  leader=$(kubectl -n "$1" get leases -o 'jsonpath={.items[*].spec.holderIdentity}')
  container=$(kubectl -n "$1" get pods -o json |
    jq -r --arg leader "${leader%%_*}" '.items | max_by(.metadata.name == $leader).status.containerStatuses[0].containerID')
  ctr -n k8s.io tasks list | awk -v id="${container##*/}" '$1 == id {print $2}'
}

# Reads a watch from standard input, which may print the same object several times.
await_distinct_lines() { # count
  local -A seen=(); local line
  while read -r line; do
    seen[$line]=1
    ((${#seen[@]} < $1)) || return 0
  done
  return 1
}

time_repair() { # object, kubectl's arguments...
  local object=$1 start; shift
  start=$(now)
  kubectl "$@" delete "$object" --wait=false >/dev/null
  until kubectl "$@" get "$object" >/dev/null 2>&1; do (($(printf %.0f "$(since "$start")") < 60)) || die "$object did not come back"; done
  since "$start"
}
