# shellcheck shell=bash
# What the project's scripts share: installing Debian packages, and building.
#
#   PENSTOCK_BUILD_DIR          where to build (default: build/ in the checkout)
#   CMAKE_BUILD_PARALLEL_LEVEL  how many jobs to run at once (default: one for each core)
#   PENSTOCK_WERROR=ON          makes warnings errors

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
builds=$(realpath -m "${PENSTOCK_BUILD_DIR:-$root/build}")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

tool_packages=(cmake ninja-build pkgconf)
library_packages=(libcaf-dev libboost1.81-dev zlib1g-dev libsimdjson-dev libssl-dev libmodbus-dev libsystemd-dev
  libmosquitto-dev librdkafka-dev)
deb_packages=(g++ "${tool_packages[@]}" "${library_packages[@]}")
example_packages=("${deb_packages[@]}" libcli11-dev mosquitto)
package_check_packages=("${example_packages[@]}" git openssl python3)
api_packages=(doxygen python3)
site_packages=(mkdocs mkdocs-material python3-pymdownx python3-pygments)
test_packages=("${example_packages[@]}" libgtest-dev libgmock-dev libprotobuf-dev logrotate openssl socat
  "${api_packages[@]}")
device_packages=(libsimavr-dev gcc-avr avr-libc arduino-core-avr)
conformance_packages=(nlohmann-json3-dev)
cross_test_packages=(libcli11-dev libgtest-dev libgmock-dev libprotobuf-dev libsimavr-dev nlohmann-json3-dev)
native_peer_packages=(libtbb-dev libsqlite3-dev)
clang_packages=(clang-19 libclang-rt-19-dev llvm-19)

die() {
  echo "$*" >&2
  exit 1
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# install_packages PACKAGE...: installs those that are missing, and never removes one.
install_packages() {
  if ! grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; then
    echo "This is not Debian 12, so nothing is installed. Its equivalents of these are needed: $*" >&2
    return 0
  fi

  local package missing=() plan removed
  for package; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "cannot install packages without sudo; as root, run: apt-get install ${missing[*]}" >&2
    return 1
  fi
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq >&2 || echo "Some package lists are out of date; trying with them." >&2
  plan=$(LC_ALL=C apt-get install --simulate --no-install-recommends "${missing[@]}") || {
    echo "$plan" >&2
    return 1
  }
  removed=$(awk '$1 == "Remv" { printf " %s", $2 }' <<<"$plan")
  if [[ $removed ]]; then
    echo "Installing ${missing[*]} would remove:$removed" >&2
    echo "Nothing was installed. If that is what you want, run: sudo apt-get install ${missing[*]}" >&2
    return 1
  fi
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-remove --no-install-recommends "${missing[@]}" >&2
}

# configure PRESET [CMAKE_ARGUMENT...]: silent unless it fails.
configure() {
  local preset=$1 log
  shift
  log=$(cmake -S "$root" -B "$builds/$preset" --preset "$preset" "$@" 2>&1) || {
    echo "$log" >&2
    return 1
  }
}

# build PRESET [TARGET...]: reports on standard error, which leaves standard output to what is run.
build() {
  local preset=$1
  shift
  cmake --build "$builds/$preset" --parallel "$jobs" --target "${@:-all}" >&2
}
