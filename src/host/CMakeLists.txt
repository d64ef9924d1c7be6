layer(host USES gpu model WRAPS system::numa system::hwloc system::nl-route-3 system::nl-3)
