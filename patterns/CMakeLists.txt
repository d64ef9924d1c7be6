layer(patterns USES model)
