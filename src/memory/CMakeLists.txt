layer(memory USES base)
