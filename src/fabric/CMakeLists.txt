layer(fabric USES text transport_info WRAPS system::yaml-cpp)
