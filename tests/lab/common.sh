# shellcheck shell=bash disable=SC2034 # the labs read these variables
# What the labs have in common. Source it before reading any argument.

arguments=("$@")

# Prints the synopsis, which is the second paragraph of the lab's header.
usage() { sed -n '4,/^#$/s/^#   //p' "$0" >&2; exit 2; }
refuse() { echo "${0##*/}: $*" >&2; exit 2; }

require_counts() { # LARGEST VALUE...
  local count
  for count in "${@:2}"; do
    if [[ ! $count =~ ^[1-9][0-9]{0,8}$ ]] || ((count > $1)); then refuse "'$count' is not a number from 1 to $1"; fi
  done
}

# The labs with switches take the same options for their shape.
leaves=4 spines=2 per_leaf=2 rails=1 parallel=1
read_shape_option() { # OPTION VALUE
  case $1 in
    --leaves) leaves=$2 ;;
    --spines) spines=$2 ;;
    --hosts-per-leaf) per_leaf=$2 ;;
    --rails) rails=$2 ;;
    --parallel-links) parallel=$2 ;;
    *) usage ;;
  esac
  require_counts 999 "$2"
}

# Starts the lab again as the first process of new namespaces, and returns only there. All that the
# lab starts then ends with it, and its /run is its own.
enter_namespaces() { # UNSHARE-OPTION...
  if [ -z "${LAB_ENTERED:-}" ] || [ $$ != 1 ]; then
    # unshare ignores SIGTERM, so this shell stays to receive it and takes unshare with it.
    LAB_ENTERED=1 setpriv --pdeathsig KILL unshare "$@" --mount --pid --fork --kill-child --mount-proc "$0" "${arguments[@]}"
    exit
  fi
  unset LAB_ENTERED
  mount -t tmpfs -o exec none /run
}

# Joins the head node to the hosts. A bridge without an address of its own borrows a port's, and when
# that port's host is deleted, the other hosts lose the head until their ARP entries expire.
add_management_bridge() {
  ip link add mgmt0 address 02:00:00:00:00:fe up type bridge && ip address add 198.19.0.254/24 dev mgmt0
}

# Has mpirun enter a host's namespace in place of ssh, and keep to the management interface.
set_up_mpirun() { # STATE-FOLDER INTERFACE
  cat >"$1/remote" <<'REMOTE'
asked=$1; shift
# In /etc/hosts, a host's own name comes first and that of its namespace last.
read -r name host < <(awk -v asked="$asked" '{for (i = 1; i <= NF; i++) if ($i == asked) print $2, $NF}' /etc/hosts)
[ -e "/run/netns/${host:=$asked}" ] || { echo "ssh: connect to host $asked port 22: No route to host" >&2; exit 255; }
exec ip netns exec "$host" unshare --uts bash -c "hostname ${name:-$host}; $*"
REMOTE
  export OMPI_MCA_plm_rsh_agent="bash $1/remote" OMPI_MCA_plm_rsh_no_tree_spawn=1 OMPI_MCA_rtc=^hwloc
  export OMPI_MCA_oob_tcp_if_include=$2 OMPI_MCA_btl_tcp_if_include=$2 OMPI_MCA_mpi_yield_when_idle=1
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_orte_tmpdir_base=$1
  # These say the same to Open MPI 5.
  export PRTE_MCA_plm_ssh_agent=$OMPI_MCA_plm_rsh_agent PRTE_MCA_plm_ssh_no_tree_spawn=1
  export PRTE_MCA_prte_if_include=$2 PRTE_MCA_prte_tmpdir_base=$1 PRTE_MCA_hwloc_default_binding_policy=none
}
