# Only headers are needed: the libraries are opened at run time.
add_library(fabricmark_gpu STATIC gpu_backend.cpp gpu_validator.cpp)
target_link_libraries(fabricmark_gpu PUBLIC fabricmark_memory PRIVATE ${CMAKE_DL_LIBS})

# Adds the sources that need a library's header, and tells its back end whether they are there.
function(wrap name)
  target_compile_definitions(fabricmark_gpu PRIVATE "FABRICMARK_HAS_${name}=$<IF:$<BOOL:${${name}_FOUND}>,true,false>")
  if(${name}_FOUND)
    target_sources(fabricmark_gpu PRIVATE ${ARGN})
    target_include_directories(fabricmark_gpu SYSTEM PRIVATE ${${name}_INCLUDE_DIR})
  endif()
endfunction()

target_sources(fabricmark_gpu PRIVATE cuda/cuda_backend.cpp)
wrap(CUDA cuda/cuda_buffers.cpp cuda/cuda_driver.cpp cuda/cuda_gpu.cpp "${CMAKE_CURRENT_BINARY_DIR}/kernel_image.cpp")
wrap(NCCL cuda/nccl.cpp)
wrap(NVML cuda/nvml.cpp)
wrap(CUDA_MATH cuda/cuda_math.cpp)

if(CUDA_FOUND)
  get_filename_component(sources "${CMAKE_CURRENT_SOURCE_DIR}" DIRECTORY)
  add_custom_command(OUTPUT kernel_image.cpp
    COMMAND "${NVCC}" --fatbin -std=c++20 --expt-relaxed-constexpr -arch=${FABRICMARK_GPU_ARCH}
      -I "${sources}" -o kernels.fatbin
      "${CMAKE_CURRENT_SOURCE_DIR}/cuda/kernels.cu"
    COMMAND "${CMAKE_COMMAND}" -DINPUT=kernels.fatbin -DOUTPUT=kernel_image.cpp
      -DNAME=fabricmark_kernel_image -P "${sources}/../cmake/embed.cmake"
    DEPENDS cuda/kernels.cu kernels.hpp ../memory/payload.hpp ../base/random.hpp VERBATIM)
  set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/kernel_image.cpp" PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON)
endif()
