find_library(CRYPTO_STATIC_LIBRARY libcrypto.a REQUIRED)

stockade_library(gate stockade_policy)
target_link_libraries(stockade_gate PRIVATE ${CRYPTO_STATIC_LIBRARY})
