foreach(folder base model scenario peers host memory gpu traffic transport cluster launch fabric blame verdict store output run cli)
  add_subdirectory(${folder})
endforeach()
