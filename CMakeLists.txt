cmake_minimum_required(VERSION 3.22)
project(fabricmark VERSION 0.1.0 LANGUAGES C CXX)

option(FABRICMARK_TESTS "Build the tests" OFF)
option(FABRICMARK_WERROR "Treat warnings as errors" OFF)
set(FABRICMARK_SANITIZE "" CACHE STRING "With the tests: sanitizers, as -fsanitize takes them")
option(FABRICMARK_FUZZ "Link the tests' fuzzers; needs Clang and a sanitizer" OFF)
# Most of a source file's compile time goes into headers and templates that its neighbours share.
option(CMAKE_UNITY_BUILD "Compile the sources of each target as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags of a release build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
  # GCC 12 sees an overlap in ordinary std::string code.
  add_compile_options(-Wno-restrict)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_UNITY_BUILD)
  # GCC takes a source that a unit includes for a header, in which local types would be a fault.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()
# Without the checkout's path in __FILE__, a compiler cache serves a clone in another folder.
add_compile_options("-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=")
if(FABRICMARK_WERROR)
  add_compile_options(-Werror)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/gpu.cmake)
include(cmake/layer.cmake)

add_subdirectory(patterns)
add_subdirectory(src)

include(cmake/install.cmake)

if(FABRICMARK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
