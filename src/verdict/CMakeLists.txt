layer(verdict USES preflight)
