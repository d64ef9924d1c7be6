layer(cluster USES host WRAPS MPI::MPI_CXX)
