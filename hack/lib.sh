# shellcheck shell=bash
# Sourced by every script. What the kind demo runs must also work in the bash 3.2 of macOS.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TARGET=${CARGO_TARGET_DIR:-$ROOT/target}
# Tools and clusters live outside the checkout, so that `cargo clean` cannot pull a running cluster's files away.
CACHE=${KARMADA_INSTALL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/karmada-install}
TOOLS=$CACHE/tools
TESTBED=$ROOT/tests/testbed
export ROOT TARGET CACHE TOOLS TESTBED PATH=$TOOLS/bin:$PATH

step() { printf '\n==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }

await() { # seconds, command...
  local end=$((SECONDS + $1)); shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < end)) || { echo "timed out waiting for: $*" >&2; return 1; }
    sleep 0.2
  done
}

# Prints docker or podman, whichever answers.
container_engine() {
  local engine
  for engine in docker podman; do
    if have $engine && $engine info >/dev/null 2>&1; then echo $engine; return; fi
  done
}

# Prints why the testbed cannot run on this machine, or nothing if it can.
testbed_obstacle() {
  if [ "$(uname -sm)" != "Linux x86_64" ]; then echo "it needs Linux on x86-64"
  elif [ "$(id -u)" != 0 ]; then echo "it needs root"
  elif ! grep -qsx ID=debian /etc/os-release; then echo "it needs Debian, for its packages"
  elif [ ! -d /sys/fs/cgroup/memory ]; then echo "it needs cgroup v1"
  fi
}
