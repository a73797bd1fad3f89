# Installs the headers, a package for find_package, and a pkg-config file.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/tensorspan)
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS tensorspan EXPORT tensorspan INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT tensorspan FILE tensorspanConfig.cmake NAMESPACE tensorspan:: DESTINATION ${package_dir})
write_basic_package_version_file(tensorspanConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/tensorspanConfigVersion.cmake DESTINATION ${package_dir})

# Relative to the file itself, so that the installed tree can move.
file(RELATIVE_PATH include_dir ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT tensorspan.pc @ONLY CONTENT [[
Name: tensorspan
Description: @PROJECT_DESCRIPTION@ (needs C++20)
Version: @PROJECT_VERSION@
Cflags: -I${pcfiledir}/@include_dir@
]])
install(FILES ${PROJECT_BINARY_DIR}/tensorspan.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)
