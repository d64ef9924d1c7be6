layer(fabric USES model)
