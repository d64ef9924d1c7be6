layer(cluster USES host WRAPS MPI::MPI_CXX ${CMAKE_DL_LIBS})
