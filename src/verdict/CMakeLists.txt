layer(verdict USES model)
