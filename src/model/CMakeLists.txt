layer(model USES base)
