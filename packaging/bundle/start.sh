#!/bin/sh
# Starts the bundle's fabricmark, mpirun or orted, whichever this file is named after.

self=$(readlink -f -- "$0") || exit 3
root=${self%/*/*}

refuse() {
  echo "fabricmark bundle: error: $*" >&2
  exit 3
}

oldest=@GLIBC@
glibc=$(getconf GNU_LIBC_VERSION 2>/dev/null)
case $glibc in
  "glibc 2."*)
    minor=${glibc#glibc 2.}
    [ "${minor%%.*}" -ge "${oldest#2.}" ] ||
      refuse "the bundle needs glibc $oldest or later, not ${glibc#glibc }; build from source, or use a container"
    ;;
esac

# Open MPI and PMIx have their folders compiled in, and a module may have named those of others.
use_bundled_mpi() {
  unset OPAL_DESTDIR PMIX_DESTDIR OMPI_MCA_mca_base_component_path OMPI_MCA_mca_component_path
  export OPAL_PREFIX="$root" OPAL_LIBDIR="$root/lib" OPAL_PKGLIBDIR="$root/lib/openmpi" \
    OPAL_PKGDATADIR="$root/share/openmpi" OPAL_SYSCONFDIR="$root/etc" \
    PMIX_INSTALL_PREFIX="$root" PMIX_PREFIX="$root" PMIX_PKGLIBDIR="$root/lib/pmix" \
    PMIX_PKGDATADIR="$root/share/pmix" PMIX_SYSCONFDIR="$root/etc" \
    PMIX_MCA_mca_base_component_path="$root/lib/pmix" HWLOC_PLUGINS_PATH=
  # A site's choice of these, such as UCX, is of plugins that the bundle does not have.
  unset OMPI_MCA_pml OMPI_MCA_mtl OMPI_MCA_osc OMPI_MCA_coll
}

case ${self##*/} in
  fabricmark)
    # Only a rank starts MPI. The head may be told to start another mpirun, which needs its own folders.
    [ -z "${PMIX_RANK:-}${PMI_RANK:-}${SLURM_STEP_NUM_TASKS:-}" ] || use_bundled_mpi
    exec "$root/libexec/fabricmark" "$@"
    ;;
  mpirun)
    # Open MPI puts the daemon's path into a shell's command as it is.
    case $root in
      *[[:space:]\"\'\`\$\\\;\&\|\<\>\(\)\*\?\[\{!:,]*)
        refuse "Open MPI cannot start from $root; move the bundle to a path without blanks or punctuation"
        ;;
    esac
    use_bundled_mpi
    export OMPI_MCA_orte_launch_agent="$root/bin/orted"
    # With a prefix, it would put the bundle's libraries on the LD_LIBRARY_PATH of ssh and srun.
    exec "$root/libexec/orterun" --noprefix "$@"
    ;;
  orted)
    use_bundled_mpi
    exec "$root/libexec/orted" "$@"
    ;;
esac
