layer(verdict USES blame)
