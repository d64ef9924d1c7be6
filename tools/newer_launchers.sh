#!/usr/bin/env bash
# Runs the tests of launching with the Open MPI and Slurm of a newer Debian release. It installs that
# release in a folder under ~/.cache, and leaves this machine's packages alone. Needs root.
#
#   newer_launchers.sh SUITE BUILD-FOLDER [PYTEST-ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."

suite=$1 build=$(realpath "$2")
shift 2
root=${XDG_CACHE_HOME:-$HOME/.cache}/fabricmark-debian-$suite
packages=(openmpi-bin slurmctld slurmd slurm-client munge libpmix-dev iproute2 nftables procps hostname
  python3-pytest python3-pytest-xdist python3-h5py python3-pandas python3-plotly python3-jinja2)
if [ $# = 0 ]; then
  set -- -m "not guest" tests/integration/test_{launch,slurm,host_names,head_output,lost_hosts,resume}.py \
    tests/integration/test_cluster.py::test_{mpi_keeps_to_the_management_network_unasked,a_sites_own_choice_of_mpi_interfaces_is_kept}
fi

if ! cmp -s "$root/installed" <<<"${packages[*]}"; then
  [ -x "$root/usr/bin/apt-get" ] || debootstrap --variant=minbase "$suite" "$root"
  # No service may start.
  printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d" && chmod +x "$root/usr/sbin/policy-rc.d"
  unshare --mount --pid --fork --root "$root" --mount-proc \
    env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
  echo "${packages[*]}" >"$root/installed"
fi

# The program is this machine's build. It gets from here only the libraries that the release lacks.
ldd "$build/fabricmark" | while read -r name _ path _; do
  [[ $path != /* || -e $root/$path || $name =~ ^lib(open-|mpi|pmix) ]] || cp -L "$path" "$root/usr/local/lib/$name"
done
ldconfig -r "$root"

# shellcheck disable=SC2016 # the inner shell expands them
exec unshare --mount --pid --fork --kill-child bash -ec '
  root=$1 build=$2 checkout=$PWD
  shift 2
  mount --bind "$root" "$root"
  for folder in /dev /sys "$checkout" "$build"; do mkdir -p "$root$folder" && mount --rbind "$folder" "$root$folder"; done
  mount -t proc none "$root/proc"
  printf "127.0.0.1 localhost %s\n" "$(hostname)" >"$root/etc/hosts"
  exec chroot "$root" env --chdir "$checkout" FABRICMARK_BUILD="$build" bash -c \
    "mpirun --version | head -n 1; slurmd -V; python3 -m pytest \"\$@\"" - "$@"' - "$root" "$build" "$@"
