layer(window USES placement replay)
