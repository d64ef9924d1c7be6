# Run at every build, so that a result file names the commit that made it.
execute_process(COMMAND git -c "safe.directory=${SOURCE}" describe --always --dirty --abbrev=12
  WORKING_DIRECTORY "${SOURCE}" OUTPUT_VARIABLE COMMIT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT COMMIT OR NOT EXISTS "${SOURCE}/.git")
  set(COMMIT unknown)
endif()
configure_file("${SOURCE}/src/base/build_info.cpp.in" "${OUTPUT}" @ONLY)
