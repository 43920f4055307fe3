# Finds what penstock::remote needs, or sets penstock_remote_missing to the reason why not.
find_package(Boost 1.81 QUIET CONFIG)
find_package(OpenSSL 3 QUIET)
# Only beside CAF's core, so that the two are of one version.
cmake_path(GET PENSTOCK_CAF_LIBRARY PARENT_PATH penstock_caf_folder)
find_library(PENSTOCK_CAF_IO_LIBRARY caf_io PATHS "${penstock_caf_folder}" NO_DEFAULT_PATH)

if(NOT PENSTOCK_CAF_IO_LIBRARY OR NOT OpenSSL_FOUND OR NOT Boost_FOUND)
  set(penstock_remote_missing
      "penstock::remote needs CAF's I/O module, OpenSSL 3 and Boost 1.81: install libcaf-dev libssl-dev libboost1.81-dev")
elseif(NOT TARGET penstock::caf_io)
  add_library(penstock::caf_io UNKNOWN IMPORTED GLOBAL)
  set_target_properties(penstock::caf_io PROPERTIES IMPORTED_LOCATION "${PENSTOCK_CAF_IO_LIBRARY}"
                                                    INTERFACE_LINK_LIBRARIES penstock::caf)
endif()
