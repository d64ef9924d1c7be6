layer(job USES text patterns)
