layer(run USES launch window)
