layer(traffic USES host memory process transport_info)
