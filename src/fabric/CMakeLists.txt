layer(fabric USES model text WRAPS system::yaml-cpp)
