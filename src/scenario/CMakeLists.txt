layer(scenario USES job settings text)

file(RELATIVE_PATH data_from_bin "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/fabricmark")
target_compile_definitions(fabricmark_scenario PRIVATE "FABRICMARK_DATA_FROM_BIN=\"${data_from_bin}\"")
