layer(traffic USES host)
