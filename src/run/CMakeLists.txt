layer(run USES cluster output scenario store transport)
