# shellcheck shell=bash
# Every script sources this file. Code that the kind demo runs must also work in the bash 3.2 of macOS.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TARGET=${CARGO_TARGET_DIR:-$ROOT/target}
# Tools and clusters are outside the checkout, so that `cargo clean` cannot delete a running cluster's files.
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

# Prints docker or podman, whichever is installed and working.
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

# Sets VERSION, without a leading v, and gives defaults to the image names that are not set.
name_images() {
  VERSION=${VERSION:-$(sed -n 's/^version = "\(.*\)"$/\1/p' "$ROOT/Cargo.toml")}
  VERSION=${VERSION#v}
  [[ $VERSION =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[a-z0-9.]+)?$ ]] || die "VERSION must be like 0.1.0 or v0.1.0"
  local stem=${REGISTRY:-localhost:5001}/karmada-install name
  : "${IMG:=$stem:v$VERSION}" "${BUNDLE_IMG:=$stem-bundle:v$VERSION}" "${CATALOG_IMG:=$stem-catalog:v$VERSION}"
  for name in IMG BUNDLE_IMG CATALOG_IMG; do
    [[ ${!name} =~ ^[][A-Za-z0-9][][A-Za-z0-9._:/@-]*$ ]] || die "$name is not an image reference: ${!name}"
  done
  [[ ${PULL_SECRET:-} =~ ^[a-z0-9.-]*$ ]] || die "PULL_SECRET is not the name of a Secret: $PULL_SECRET"
  export VERSION IMG BUNDLE_IMG CATALOG_IMG
}

# Prints v1.19 for v1.19.0-rc.0.
minor_of() { cut -d. -f1,2 <<<"$1"; }

is_local() { [[ $1 =~ ^(localhost|127\.0\.0\.1)[:/] ]]; }

choose_engine() {
  ENGINE=${ENGINE:-$(container_engine)}
  have "${ENGINE:=buildah}" || die "neither Docker nor Podman is available, and $ENGINE is not installed"
}

build_and_push() { # image, arguments of the build...
  local image=$1 plain=; shift
  # Docker already treats localhost as a plain-HTTP registry.
  if [ "$ENGINE" != docker ] && is_local "$image"; then plain=--tls-verify=false; fi
  "$ENGINE" build ${PLATFORM:+--platform "$PLATFORM"} --tag "$image" "$@"
  "$ENGINE" push ${plain:+"$plain"} "$image"
}
