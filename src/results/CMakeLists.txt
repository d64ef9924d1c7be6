layer(results USES blame)
