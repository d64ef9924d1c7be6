layer(run USES launch replay window)
