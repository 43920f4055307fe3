# shellcheck shell=bash
# What the scripts know of other architectures, by Debian's names for them.

declare -A triplets=([arm64]=aarch64-linux-gnu [armhf]=arm-linux-gnueabihf)

# emulated ARCHITECTURE SYSROOT COMMAND...: runs a command whose processes can start programs of that architecture.
# Tests start each other, so the kernel must hand such programs to qemu. Where it does not, as in most containers,
# the command gets a namespace of its own in which it does.
emulated() {
  local qemu=qemu-${triplets[$1]%%-*} formats=/proc/sys/fs/binfmt_misc
  local -x QEMU_LD_PREFIX=$2
  shift 2
  if grep -qsx enabled "$formats/$qemu"; then
    "$@"
    return
  fi

  local register="mount -t binfmt_misc none $formats && cat /usr/lib/binfmt.d/$qemu.conf >$formats/register"
  unshare --map-root-user --mount sh -c "$register" ||
    die "cannot run programs under $qemu: as root, restart systemd-binfmt, or else use Linux 6.7 or later"
  unshare --map-root-user --mount sh -c "$register"' && exec "$@"' sh "$@"
}
