layer(store USES model WRAPS HDF5::HDF5 ZLIB::ZLIB)
