"""Spack's recipe. It builds the checkout that holds it, at its last commit."""

from pathlib import Path

from spack.package import depends_on, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Fabricmark(CMakePackage):
    """A network benchmark for whole clusters that names the faulty part."""

    git = Path(__file__).resolve().parents[6].as_uri()

    version("main", branch="main")

    variant("cuda", default=False, description="Build the GPUDirect, NCCL and GPU copy tests")
    variant("rocm", default=False, description="Build the same tests for AMD's GPUs")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("cli11@2.1:", type="build")
    depends_on("nlohmann-json@3.10:", type="build")

    depends_on("fmt@8:")
    depends_on("hdf5@1.10.7: ~mpi")
    depends_on("zlib-api")
    depends_on("hwloc@2.1:")
    depends_on("libnl@3.3:")
    depends_on("numactl")
    depends_on("openmpi@4.1:", type=("build", "link", "run"))
    depends_on("rdma-core@32:")
    depends_on("yaml-cpp@0.6:")

    # The program opens these at run time, through the search path that Spack links into it.
    depends_on("cuda@12.4:", when="+cuda")
    depends_on("nccl", when="+cuda")
    for package in ("hip@6.4:", "hsa-rocr-dev", "llvm-amdgpu", "rccl", "rocm-smi-lib", "libdrm"):
        depends_on(package, when="+rocm")

    def cmake_args(self) -> list[str]:
        has_gpus = self.spec.satisfies("+cuda") or self.spec.satisfies("+rocm")
        return [self.define("FABRICMARK_GPU", has_gpus)]
