layer(blame USES fabric)
