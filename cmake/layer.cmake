# layer(NAME [USES layer...] [WRAPS library...]) makes the library fabricmark_NAME from the sources
# in the current folder and below. The libraries that it wraps are not passed on to its users.
function(layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;WRAPS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(TRANSFORM arg_USES PREPEND fabricmark_)
  add_library(fabricmark_${name} STATIC ${sources})
  target_link_libraries(fabricmark_${name} PUBLIC ${arg_USES} PRIVATE ${arg_WRAPS})
endfunction()
