# What `cmake --install` and CPack deliver. packaging/make-bundle adds the libraries.

set(data "${CMAKE_INSTALL_DATADIR}/fabricmark")
set(generated "${PROJECT_BINARY_DIR}/share")

# The program looks for the shipped scenarios beside itself.
file(MAKE_DIRECTORY "${generated}/fabricmark")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/scenarios" "${generated}/fabricmark/scenarios" SYMBOLIC)

# So that an MPI or HDF5 from a module is found without that module.
set_target_properties(fabricmark PROPERTIES INSTALL_RPATH_USE_LINK_PATH TRUE)
install(TARGETS fabricmark)
install(PROGRAMS tools/fabricmark-cabled-ports TYPE BIN)
install(PROGRAMS tools/vs_perftest.py RENAME fabricmark-vs-perftest TYPE BIN)
install(DIRECTORY scenarios monitoring DESTINATION "${data}")
install(DIRECTORY slurm DESTINATION "${data}" USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC)

# The report. Its Python package goes beside the scenarios, since no Python's own folder is ours.
file(RELATIVE_PATH data_from_bin "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/fabricmark")
configure_file(packaging/fabricmark-report.py.in "${generated}/fabricmark-report" @ONLY)
install(PROGRAMS "${generated}/fabricmark-report" TYPE BIN)
install(DIRECTORY analysis/fabricmark DESTINATION "${data}/python" PATTERN __pycache__ EXCLUDE)

# The program writes these from its own declarations, so it must be able to run here.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  add_custom_command(OUTPUT "${generated}/fabricmark.1" "${generated}/fabricmark.bash"
    COMMAND fabricmark manual > "${generated}/fabricmark.1"
    COMMAND fabricmark completion > "${generated}/fabricmark.bash"
    DEPENDS fabricmark COMMENT "Writing the manual page and the completion" VERBATIM)
  add_custom_target(manual ALL DEPENDS "${generated}/fabricmark.1" "${generated}/fabricmark.bash")
  install(FILES "${generated}/fabricmark.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
  install(FILES "${generated}/fabricmark.bash" RENAME fabricmark
    DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
endif()

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "network benchmark for whole clusters")
set(CPACK_PACKAGE_DESCRIPTION "Loads a cluster's RDMA or Ethernet network in one synchronised window,
and stores what every flow carried.")
set(CPACK_PACKAGE_CONTACT "The fabricmark maintainers")
set(CPACK_PACKAGE_VENDOR "${CPACK_PACKAGE_CONTACT}")
set(CPACK_PACKAGE_FILE_NAME "fabricmark-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, ibverbs-providers")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libibnetdisc5, libibmad5, libibumad3, \
python3-h5py, python3-jinja2, python3-numpy, python3-pandas, python3-plotly")
# lldpd brings liblldpctl, but it also starts to send on every interface.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, lldpd, perftest")
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
