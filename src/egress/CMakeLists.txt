find_library(SSL_STATIC_LIBRARY libssl.a REQUIRED)
find_library(ZLIB_STATIC_LIBRARY libz.a REQUIRED)

# What the proxies share: streams, TLS, and the way to a checked address.
add_library(stockade_transport STATIC buffered_stream.cc dialer.cc helper_thread.cc network.cc
                                      resolver.cc socket_stream.cc tls.cc)
target_link_libraries(stockade_transport PUBLIC stockade_gate
                      PRIVATE ${SSL_STATIC_LIBRARY} ${CRYPTO_STATIC_LIBRARY})

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
get_target_property(shared stockade_transport SOURCES)
list(REMOVE_ITEM sources ${shared})
add_library(stockade_egress STATIC ${sources})
target_include_directories(stockade_egress SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
target_link_libraries(stockade_egress PUBLIC stockade_transport
                      PRIVATE stockade_postgres ${ZLIB_STATIC_LIBRARY})

add_subdirectory(postgres)
