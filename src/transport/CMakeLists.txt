layer(transport USES memory traffic WRAPS system::ibverbs system::rdmacm)
