# Finds what penstock::tls needs, or sets penstock_tls_missing to the reason why not.
find_package(OpenSSL 3 QUIET)
if(NOT OpenSSL_FOUND)
  set(penstock_tls_missing "penstock::tls needs OpenSSL 3: install libssl-dev")
endif()
