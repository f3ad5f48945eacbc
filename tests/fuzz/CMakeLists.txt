# Each NAME.cc is a libFuzzer program, fuzz_NAME. test_fuzzers.py runs them.
find_package(GTest REQUIRED)
add_custom_target(stockade_fuzzers)

function(stockade_fuzzer name)
  add_executable(fuzz_${name} ${name}.cc)
  target_include_directories(fuzz_${name} PRIVATE .. ../unit)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(stockade_fuzzers fuzz_${name})
endfunction()

stockade_fuzzer(archives stockade_image)
stockade_fuzzer(audit_log stockade_gate)
stockade_fuzzer(code stockade_policy)
stockade_fuzzer(dns stockade_base)
stockade_fuzzer(frames stockade_http stockade_meter stockade_wire)
stockade_fuzzer(http stockade_http)
stockade_fuzzer(policy stockade_gate)
stockade_fuzzer(postgres stockade_postgres)
stockade_fuzzer(tls_hello stockade_egress)
stockade_fuzzer(values stockade_gate)
stockade_fuzzer(wasi stockade_fs GTest::gmock)

# Their whole libraries would double the time of this build.
set(src ${PROJECT_SOURCE_DIR}/src)
target_sources(fuzz_code PRIVATE ${src}/sandbox/language.cc ${src}/sandbox/needs.cc
                                 ${src}/sandbox/tokens.cc)
target_sources(fuzz_dns PRIVATE ${src}/agent/dns.cc)
target_sources(fuzz_frames PRIVATE ${src}/agent/guest_message.cc)
