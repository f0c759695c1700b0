set(OPENSSL_USE_STATIC_LIBS ${PQOTA_STATIC})
find_package(OpenSSL 3 COMPONENTS Crypto)
if(NOT OpenSSL_FOUND)
  message(FATAL_ERROR " pqota-verify needs OpenSSL 3's headers and libcrypto: libssl-dev on Debian.\n"
                      " Where there is no libcrypto.a, as in most SDKs, add -DPQOTA_STATIC=OFF.")
endif()

add_executable(pqota-verify
  algorithms.c
  arguments.c
  bench.c
  bench_cases.c
  bench_exchange.c
  bench_machine.c
  bench_record.c
  bench_signatures.c
  check.c
  classical.c
  compact.c
  key_file.c
  main.c
  report.c
  selftest.c
  selftest_cases.c
  system.c)
target_compile_definitions(pqota-verify PRIVATE _XOPEN_SOURCE=700 _FILE_OFFSET_BITS=64)
target_link_libraries(pqota-verify PRIVATE newhope pqota pqota_compact OpenSSL::Crypto)
if(PQOTA_STATIC)
  # glibc warns of libcrypto's dlopen and name lookups, neither of which the tool reaches.
  target_link_options(pqota-verify PRIVATE -static)
endif()
install(TARGETS pqota-verify)
