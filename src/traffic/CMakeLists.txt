layer(traffic USES host memory)
