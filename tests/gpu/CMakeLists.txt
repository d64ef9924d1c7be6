# Also a project of its own, which needs only a compiler, fmt and the CUDA Toolkit:
#
#   cmake -S tests/gpu -B build-gpu && cmake --build build-gpu && build-gpu/gpu_check
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.22)
  project(gpu_check LANGUAGES CXX)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
  get_filename_component(root ../.. ABSOLUTE)
  find_package(fmt 8 REQUIRED)
  include("${root}/cmake/gpu.cmake")
  add_library(fabricmark_memory STATIC "${root}/src/memory/payload.cpp" "${root}/src/base/error.cpp"
    "${root}/src/base/printable.cpp" "${root}/src/base/secrets.cpp" "${root}/src/base/text.cpp"
    "${root}/src/base/units.cpp")
  target_include_directories(fabricmark_memory PUBLIC "${root}/src")
  target_link_libraries(fabricmark_memory PUBLIC fmt::fmt)
  add_subdirectory("${root}/src/gpu" gpu)
  add_library(fabricmark_process STATIC "${root}/src/process/gpu_processor.cpp" "${root}/src/process/reference.cpp")
  target_link_libraries(fabricmark_process PUBLIC fabricmark_gpu)
endif()

add_executable(gpu_check gpu_check.cpp)
target_link_libraries(gpu_check PRIVATE fabricmark_process)
