# The pkg-config files. They find the prefix from their own place, so an installed tree can be moved.
# What a static library needs is public, so that a user does not have to say --static.

# install_pc(NAME DESCRIPTION text REQUIRES module... LIBRARY name [BASE module] [CAF file] [HEADERS folder...])
# BASE is the library of Penstock that it builds on.
# CAF and Boost have no pkg-config files, so they are named by the places where they were found.
function(install_pc pc_name)
  cmake_parse_arguments(PARSE_ARGV 1 pc "" "DESCRIPTION;LIBRARY;BASE;CAF" "REQUIRES;HEADERS")
  list(TRANSFORM pc_BASE APPEND " = ${PROJECT_VERSION}")
  if(BUILD_SHARED_LIBS)
    set(pc_public ${pc_BASE})
    string(JOIN ", " pc_private ${pc_REQUIRES})
  else()
    string(JOIN ", " pc_public ${pc_BASE} ${pc_REQUIRES})
  endif()
  file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

  list(REMOVE_ITEM pc_HEADERS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
  list(TRANSFORM pc_HEADERS REPLACE ".+" "-isystem \"\\0\"")
  list(JOIN pc_HEADERS " " pc_cflags)
  string(APPEND pc_cflags " -pthread")

  set(caf "")
  if(pc_CAF)
    cmake_path(GET pc_CAF PARENT_PATH caf_folder)
    cmake_path(GET pc_CAF STEM caf_name)
    string(REGEX REPLACE "^lib" "-l" caf ${caf_name})
    if(NOT caf_folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
      string(PREPEND caf "-L\"${caf_folder}\" ")
    endif()
  endif()
  set(pc_libs "-l${pc_LIBRARY} ${caf} -pthread")

  configure_file(cmake/penstock.pc.in ${pc_name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${pc_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
