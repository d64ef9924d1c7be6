# The descriptions need only the model, since the settings, the fabric and the verdict read them.
file(GLOB_RECURSE descriptions CONFIGURE_DEPENDS *_info.cpp)
add_library(fabricmark_transport_info STATIC ${descriptions})
target_link_libraries(fabricmark_transport_info PUBLIC fabricmark_model)

layer(transport USES gpu traffic WRAPS ${CMAKE_DL_LIBS} system::ibverbs system::rdmacm)
get_target_property(engines fabricmark_transport SOURCES)
list(REMOVE_ITEM engines ${descriptions})

# A transport that needs headers of its own has a CMakeLists.txt, which makes the object library
# fabricmark_FOLDER. It is a unit of its own, so those headers reach nothing else.
file(GLOB own_builds CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
foreach(file ${own_builds})
  get_filename_component(name ${file} DIRECTORY)
  add_subdirectory(${name})
  list(FILTER engines EXCLUDE REGEX "/transport/${name}/")
  list(APPEND engines $<TARGET_OBJECTS:fabricmark_${name}>)
endforeach()
set_target_properties(fabricmark_transport PROPERTIES SOURCES "${engines}")

# These instantiate the timed loops. In a large unit GCC reaches its limit on inlining before it has
# done them, which slows the loop for single operations by 6%.
set_source_files_properties(socket/tcp_engine.cpp socket/udp_engine.cpp verbs/verbs_engine.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
