layer(host USES model WRAPS system::numa)
