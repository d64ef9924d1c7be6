layer(run USES launch signoff window)
