layer(placement USES cluster output scenario transport)
