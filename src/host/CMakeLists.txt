layer(host USES gpu model WRAPS system::numa system::hwloc system::nl-3)
