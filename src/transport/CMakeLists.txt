layer(transport USES gpu traffic WRAPS ${CMAKE_DL_LIBS} system::ibverbs system::rdmacm)

# These instantiate the timed loops. In a large unit GCC reaches its limit on inlining before it has
# done them, which slows the loop for single operations by 6%.
set_source_files_properties(socket/tcp_engine.cpp socket/udp_engine.cpp verbs/verbs_engine.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
