layer(preflight USES results)
