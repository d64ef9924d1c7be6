layer(results USES blame job)
