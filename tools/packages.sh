# shellcheck shell=bash disable=SC2034 # ./dev reads the lists
# What each job needs, by Debian's and Ubuntu's names, and how to install it.

build_packages=(g++ cmake ninja-build ccache git libopenmpi-dev openmpi-bin libibverbs-dev
  librdmacm-dev ibverbs-providers libnuma-dev libhwloc-dev libhdf5-dev libfmt-dev
  nlohmann-json3-dev libcli11-dev zlib1g-dev
  libyaml-cpp-dev libnl-3-dev libibnetdisc-dev libibmad-dev libibumad-dev liblldpctl-dev)
math_packages=(libfftw3-dev libblas-dev libopenblas0-serial)
bundle_packages=(patchelf python3 rpm)
guest_packages=(qemu-system-x86 kmod cpio xz-utils zstd iproute2)
test_packages=(libgtest-dev libgmock-dev librapidcheck-dev python3-pytest python3-h5py
  python3-jsonschema perftest iproute2 nftables procps slurmctld slurmd slurm-client munge libpmix-dev
  dpkg-dev file groff-base python3-pytest-xdist ibsim-utils opensm infiniband-diags iperf3 lldpd
  "${bundle_packages[@]}" openssh-server openssh-client prometheus)
report_packages=(python3-h5py python3-numpy python3-pandas python3-plotly python3-jinja2)
report_test_packages=(python3-venv python3-selenium python3-matplotlib)
browser_packages=(chromium chromium-driver)
bench_packages=(sockperf time)
fuzz_packages=(clang libclang-rt-dev llvm)
cross_packages=(g++-aarch64-linux-gnu qemu-user)
lint_packages=(clang-format clang-tidy shellcheck python3-venv)

# These packages bring a service of the same name, or of that after a colon. The lab starts its own copies.
service_packages=(iperf3 lldpd munge opensm prometheus slurmctld slurmd openssh-server:ssh)

say() { echo "dev: $*" >&2; }

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }
guest_is_possible() { has_apt && [ "$(uname -m)" = x86_64 ]; }
# Ubuntu has Chromium only as a snap.
browser_is_packaged() { grep -qsx ID=debian /etc/os-release; }
is_installed() { dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed; }

# Runs as root. Nothing starts during the installation, or at the next boot.
install_without_services() { # SERVICES PACKAGE...
  local services=$1 policy=/usr/sbin/policy-rc.d service
  shift
  if [ ! -e $policy ]; then
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
    printf '#!/bin/sh\nexit 101\n' >$policy && chmod +x $policy
  fi
  apt-get update -qq || echo "dev: apt-get update failed; trying the package lists that are here" >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends --no-remove "$@" >/dev/null || return
  for service in $services; do
    systemctl disable "$service" >/dev/null 2>&1 || true
    update-rc.d "$service" disable >/dev/null 2>&1 || true
    if [ -d /run/systemd/system ]; then systemctl stop "$service"; fi
  done
}

install_missing() { # PACKAGE...
  local package missing=() services="" as_root=()
  if ! has_apt; then
    say "this is not Debian or Ubuntu, so nothing is installed; CMake will list the libraries that are missing"
    for package in cmake c++ mpirun; do command -v "$package" >/dev/null || missing+=("$package"); done
    [ ${#missing[@]} = 0 ] && return
    say "missing programs: ${missing[*]}; install your system's equivalents of: $*"
    exit 3
  fi
  for package in $(printf '%s\n' "$@" | sort -u); do is_installed "$package" || missing+=("$package"); done
  [ ${#missing[@]} != 0 ] || return 0
  if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
      say "there is no sudo; have root run: apt-get install ${missing[*]}"
      exit 3
    fi
    as_root=(sudo)
  fi
  for package in "${service_packages[@]}"; do
    if [[ " ${missing[*]} " == *" ${package%:*} "* ]]; then services+=" ${package#*:}"; fi
  done
  say "installing: ${missing[*]}"
  "${as_root[@]}" bash -c "$(declare -f install_without_services); install_without_services \"\$@\"" - "$services" "${missing[@]}" ||
    { say "the installation failed; as root, run: apt-get install ${missing[*]}"; exit 3; }
}

# Unpacks packages without installing them or what they need.
unpack_packages() { # FOLDER PACKAGE...
  local into=$1 folder package
  shift
  folder=$(mktemp -d)
  say "unpacking into $into: $*"
  mkdir -p "$into"
  (cd "$folder" && apt-get download -qq -o APT::Sandbox::User=root "$@") || say "that failed"
  for package in "$folder"/*.deb; do [ ! -f "$package" ] || dpkg-deb -x "$package" "$into"; done
  rm -r "$folder"
}
