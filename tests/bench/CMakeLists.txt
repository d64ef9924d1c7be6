add_executable(bare_loop bare_loop.cpp)
target_link_libraries(bare_loop PRIVATE fabricmark_base system::ibverbs)

add_executable(payload_speed payload_speed.cpp)
target_link_libraries(payload_speed PRIVATE fabricmark_memory)

add_executable(made_up_cluster made_up_cluster.cpp)
target_link_libraries(made_up_cluster PRIVATE fabricmark_run)
if(FABRICMARK_SANITIZE)
  target_link_libraries(made_up_cluster PRIVATE sanitizer_defaults)
endif()

add_executable(blame_simulation blame_simulation.cpp)
target_link_libraries(blame_simulation PRIVATE fabricmark_output fabricmark_scenario)

add_executable(read_subnet read_subnet.cpp)
target_link_libraries(read_subnet PRIVATE fabricmark_discovery)
if(FABRICMARK_SANITIZE)
  target_link_libraries(read_subnet PRIVATE sanitizer_defaults)
endif()
