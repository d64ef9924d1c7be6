layer(retest USES signoff)
