layer(patterns USES transport_info)
