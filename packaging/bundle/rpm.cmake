# CPack's settings for the bundle's RPM. make-bundle gives BUILD, BUNDLE, LINKS, GLIBC and GLIBCXX.

include("${BUILD}/CPackConfig.cmake")

set(CPACK_GENERATOR RPM)
set(CPACK_INSTALL_CMAKE_PROJECTS "")
set(CPACK_INSTALLED_DIRECTORIES "${BUNDLE};/opt/fabricmark;${LINKS};/usr")
set(CPACK_PACKAGING_INSTALL_PREFIX /)
set(CPACK_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
set(CPACK_RPM_PACKAGE_GROUP Unspecified)
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /opt /usr/share/bash-completion
  /usr/share/bash-completion/completions /usr/share/man /usr/share/man/man1)

# The package must not offer its Open MPI to others, nor ask for the libraries that it holds.
# Every distribution names these needs alike, whatever it calls their packages.
set(CPACK_RPM_PACKAGE_AUTOREQPROV no)
set(CPACK_RPM_PACKAGE_REQUIRES "/bin/sh, coreutils, libc.so.6(GLIBC_${GLIBC})(64bit), \
libstdc++.so.6(GLIBCXX_${GLIBCXX})(64bit), libgcc_s.so.1()(64bit)")
# CPack has no setting for Recommends before 4.1.
set(CPACK_RPM_SPEC_MORE_DEFINE "Recommends: libibverbs.so.1()(64bit), librdmacm.so.1()(64bit)
%define _binary_payload w4.gzdio
%define _build_id_links none
%define __os_install_post %{nil}")
