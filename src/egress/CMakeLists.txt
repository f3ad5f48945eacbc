find_library(SSL_STATIC_LIBRARY libssl.a REQUIRED)

# What the proxies share: streams, TLS, and the way to a checked address.
add_library(stockade_transport STATIC buffered_stream.cc dialer.cc network.cc resolver.cc
                                      socket_stream.cc tls.cc)
target_link_libraries(stockade_transport PUBLIC stockade_gate
                      PRIVATE ${SSL_STATIC_LIBRARY} ${CRYPTO_STATIC_LIBRARY})
add_library(stockade_egress INTERFACE)
target_link_libraries(stockade_egress INTERFACE stockade_transport)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/postgres/CMakeLists.txt)
  add_subdirectory(postgres)
endif()
