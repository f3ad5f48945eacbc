#!/bin/sh
# Finds out what the build needs from the system. Either installs it with apt, or prints the one
# command that would.
#
#   prerequisites.sh check|install GROUP...
#
# The groups are `build` (all that `pip install` needs), `make`, `test`, `test-all`, `bench` and `lint`.
set -eu

missing=
need() { missing="$missing $1"; }
program() { command -v "$1" >/dev/null || need "$2"; }

# Asks the compiler, so that a library counts wherever CXXFLAGS or CPATH make it visible.
compiles() {
  # shellcheck disable=SC2086
  printf '%b\n' "$1" | ${CXX:-c++} ${CXXFLAGS:-} -E -x c++ - >/dev/null 2>&1
}
header() { compiles "#if !__has_include(<$1>)\n#error\n#endif" || need "$2"; }

# Debian 12 has Boost 1.81 beside an older default. Later releases have a new enough default.
boost_package() {
  if grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then
    echo libboost1.81-dev
  else
    echo libboost-dev
  fi
}

# `cargo info`, which fetches a crate without compiling it, came with cargo 1.82.
cargo_package() {
  if grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then
    echo cargo-web
  elif grep -qs '^VERSION_CODENAME=noble' /etc/os-release; then
    echo cargo-1.82
  else
    echo cargo
  fi
}

has_cargo() {
  for cargo in cargo "${HOME:-}/.cargo/bin/cargo" /usr/bin/cargo /usr/lib/rust-1.*/bin/cargo; do
    if "$cargo" info --help >/dev/null 2>&1; then return 0; fi
  done
  return 1
}

find_missing() {
  missing=
  for group in "$@"; do
    case $group in
      build)
        compiles '' || need g++
        compiles '#include <boost/version.hpp>\n#if BOOST_VERSION < 108100\n#error\n#endif' ||
          need "$(boost_package)"
        header CLI/CLI.hpp libcli11-dev
        header archive.h libarchive-dev
        header lzma.h liblzma-dev
        header nlohmann/json.hpp nlohmann-json3-dev
        header openssl/sha.h libssl-dev
        header pg_query.h libpg-query-dev
        header re2/re2.h libre2-dev
        header seccomp.h libseccomp-dev
        header toml++/toml.h libtomlplusplus-dev
        header zlib.h zlib1g-dev
        header zstd.h libzstd-dev
        program pkg-config pkg-config
        has_cargo || need "$(cargo_package) ca-certificates"
        ;;
      make)
        program ccache ccache
        program cmake cmake
        program make make
        program ninja ninja-build
        "${PYTHON:-python3}" -c 'import ensurepip' 2>/dev/null || need python3-venv
        ;;
      test)
        header gmock/gmock.h libgmock-dev
        ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || need postgresql
        program chromium chromium
        program clang++-19 clang-19
        [ -d /usr/lib/llvm-19/lib/clang/19/lib/linux ] || need libclang-rt-19-dev
        program curl curl
        program skopeo skopeo
        program zstd zstd
        program wget wget
        program git git
        program jq jq
        program node nodejs
        program npm npm
        program openssl openssl
        PATH="$PATH:/usr/sbin" command -v ip >/dev/null || need iproute2
        PATH="$PATH:/usr/sbin" command -v mke2fs >/dev/null || need e2fsprogs
        program lz4 lz4
        program qemu-system-x86_64 qemu-system-x86
        ;;
      test-all)
        program busybox busybox-static
        /usr/bin/python3 -c 'import ensurepip' 2>/dev/null || need python3-venv
        ;;
      bench)
        program bwrap bubblewrap
        program tinyproxy tinyproxy-bin
        ;;
      lint)
        program git git
        program npm npm
        ;;
      *) fail "there is no group named $group" ;;
    esac
  done
}

fail() {
  echo "stockade: $1" >&2
  exit 1
}

fail_with_fix() {
  fail "the build needs more packages; on Debian or Ubuntu run: sudo apt-get install$missing"
}

install_missing() {
  sudo=
  if [ "$(id -u)" != 0 ]; then sudo=sudo; fi
  command -v apt-get >/dev/null && command -v "${sudo:-env}" >/dev/null || fail_with_fix
  echo "Installing$missing"
  $sudo apt-get update -qq || fail_with_fix
  # shellcheck disable=SC2086
  $sudo env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends $missing || fail_with_fix
}

[ "$(uname -sm)" = "Linux x86_64" ] || fail "the build needs Linux on x86-64, not $(uname -sm)"
action=$1
shift
find_missing "$@"
if [ -n "$missing" ] && [ "$action" = install ]; then
  install_missing
  find_missing "$@"
fi
[ -z "$missing" ] || fail_with_fix
