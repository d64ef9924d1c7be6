layer(replay USES cluster output scenario store)
