#!/usr/bin/env bash
# Cross-compiles for aarch64 against the distribution's own libraries, which it unpacks in the cache
# folder, and runs the unit tests in QEMU. `./dev aarch64` installs the compiler and QEMU first.
set -euo pipefail
cd "$(dirname "$0")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/fabricmark-aarch64
root=$cache/root
libraries=(libopenmpi-dev libibverbs-dev librdmacm-dev libnuma-dev libhwloc-dev libhdf5-dev libnl-3-dev
  libfmt-dev nlohmann-json3-dev libcli11-dev libyaml-cpp-dev libgtest-dev libgmock-dev librapidcheck-dev)

if [ ! -d "$root" ]; then
  mkdir -p "$cache"/{lists,archives}/partial
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
    -o "APT::Sandbox::User=$(id -un)" -o "Dir::State=$cache" -o Dir::State::status=/dev/null
    -o "Dir::Cache=$cache")
  "${apt[@]}" update || echo "aarch64: some package lists are missing; trying the others" >&2
  "${apt[@]}" install --download-only --no-install-recommends "${libraries[@]}"
  for package in "$cache"/archives/*.deb; do dpkg -x "$package" "$root.new"; done
  # A link that is absolute would lead out to this machine's own files.
  find "$root.new" -lname '/*' -print0 | while read -rd '' link; do
    ln -sfn "$root$(readlink "$link")" "$link"
  done
  [ -e "$root.new/lib" ] || ln -s usr/lib "$root.new/lib"
  mv "$root.new" "$root"
fi

# The libraries' own wrappers cannot run here, so CMake is told what they would say.
lib=$root/usr/lib/aarch64-linux-gnu
PKG_CONFIG_LIBDIR=$root cmake -S . -B build-aarch64 -G Ninja --log-level=WARNING \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 "-DCMAKE_SYSROOT=$root" \
  -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
  -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE,PACKAGE}=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
  -DMPI_SKIP_COMPILER_WRAPPER=ON -DHDF5_C_COMPILER_EXECUTABLE= \
  "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64;-L;$root" \
  "-DCMAKE_EXE_LINKER_FLAGS=-Wl,-rpath-link,$lib:$root/lib/aarch64-linux-gnu" \
  "-DMPI_CXX_HEADER_DIR=$lib/openmpi/include" -DMPI_CXX_LIB_NAMES=mpi "-DMPI_mpi_LIBRARY=$lib/openmpi/lib/libmpi.so" \
  "-DHDF5_C_INCLUDE_DIR=$root/usr/include/hdf5/serial" "-DCMAKE_LIBRARY_PATH=$lib/hdf5/serial" \
  -DFABRICMARK_GPU=OFF -DFABRICMARK_TESTS=ON -DFABRICMARK_WERROR=ON
cmake --build build-aarch64 --parallel "$(nproc)" --target fabricmark unit_tests
# The simulation takes too long in the emulator, which also passes no advice on pages to the kernel.
qemu-aarch64 -L "$root" build-aarch64/tests/unit_tests --gtest_brief=1 \
  '--gtest_filter=-BlameSimulation.*:HostBuffer.AsksTheKernelForTransparentHugePages'
