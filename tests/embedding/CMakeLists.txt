# A CAF program that knows nothing of Penstock, for the tests to publish an actor to.
add_executable(plain_client plain_client.cpp)
target_link_libraries(plain_client PRIVATE penstock::caf_io)
add_dependencies(embedding_tests plain_client)
