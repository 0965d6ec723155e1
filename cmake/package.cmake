# The shared library, the man page, `cmake --install`, and the .deb that the target `package` makes.

include(GNUInstallDirs)

add_whole_library(libtagsync)
set(EXPORTS ${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(libtagsync PROPERTIES
  OUTPUT_NAME tagsync VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${EXPORTS})
target_link_options(libtagsync PRIVATE LINKER:--version-script=${EXPORTS})
target_include_directories(libtagsync INTERFACE include)

add_custom_command(OUTPUT tagsync.1
  COMMAND tagsync help --man > tagsync.1
  COMMAND gzip -9nkf tagsync.1
  BYPRODUCTS tagsync.1.gz DEPENDS tagsync)
add_custom_target(manual ALL DEPENDS tagsync.1)

# Paths in the .pc file start from the file itself, so they hold under any --prefix and in an unpacked .deb.
file(RELATIVE_PATH PC_TO_INCLUDES ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tagsync.pc.in tagsync.pc @ONLY)

install(TARGETS tagsync libtagsync)
install(DIRECTORY include/tagsync TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/tagsync.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/tagsync.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs examples TYPE DOC
  REGEX "/shop/(web|app|crm|orders\\.csv)$|\\.rejects$|/__pycache__$" EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The tagsync maintainers")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Computes typed tags, funnels and audiences from event logs, and keeps an index of them up to date.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# Zone names such as US/Eastern have a package of their own from Debian 13 and Ubuntu 23.10. Only libc's version
# tells the older releases apart, since their tzdata is kept up to date.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "tzdata, tzdata-legacy | libc6 (<< 2.38)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS redis-server)
include(CPack)
