layer(traffic USES host memory transport_info)
