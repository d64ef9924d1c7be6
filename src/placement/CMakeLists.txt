layer(placement USES cluster discovery output scenario transport)
