layer(base)
target_include_directories(fabricmark_base PUBLIC "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(fabricmark_base PUBLIC fmt::fmt Threads::Threads)

set(build_info "${CMAKE_CURRENT_BINARY_DIR}/build_info.cpp")
add_custom_target(build_info
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${build_info}"
    "-DVERSION=${PROJECT_VERSION}"
    "-DTOOLCHAIN=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}, ${CMAKE_BUILD_TYPE}"
    -P "${PROJECT_SOURCE_DIR}/cmake/build_info.cmake"
  BYPRODUCTS "${build_info}" VERBATIM)
target_sources(fabricmark_base PRIVATE "${build_info}")
# It changes with every commit, which must not recompile the layer.
set_source_files_properties("${build_info}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(fabricmark_base build_info)
