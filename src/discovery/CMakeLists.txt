layer(discovery USES fabric host WRAPS ${CMAKE_DL_LIBS})

foreach(name MAD LLDP)
  target_compile_definitions(fabricmark_discovery PRIVATE "FABRICMARK_HAS_${name}=$<BOOL:${${name}_INCLUDE_DIRS}>")
  target_include_directories(fabricmark_discovery SYSTEM PRIVATE ${${name}_INCLUDE_DIRS})
endforeach()

if(MAD_INCLUDE_DIRS)
  set(unused without_mad.cpp)
else()
  file(GLOB unused mad/*.cpp)
endif()
set_source_files_properties(${unused} PROPERTIES HEADER_FILE_ONLY ON)
