# liboqs, cut down to the schemes that pqota signs with, plus shim.c. Driven by build.cmake.
cmake_minimum_required(VERSION 3.22)
project(pqota_liboqs C ASM)

set(BUILD_SHARED_LIBS ON)
set(OQS_BUILD_ONLY_LIB ON CACHE BOOL "")
set(OQS_DIST_BUILD ON CACHE BOOL "")
set(OQS_USE_OPENSSL OFF CACHE BOOL "")
set(OQS_MINIMAL_BUILD
    SIG_falcon_512 SIG_falcon_1024
    SIG_dilithium_2 SIG_dilithium_3 SIG_dilithium_5
    SIG_ml_dsa_44 SIG_ml_dsa_65 SIG_ml_dsa_87
    CACHE STRING "")
add_subdirectory("${LIBOQS_SOURCE_DIR}" upstream EXCLUDE_FROM_ALL)

target_sources(oqs PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}/shim.c")
if(NOT APPLE)
  # Calls inside the library must not bind to another liboqs in the same process.
  target_link_options(oqs PRIVATE LINKER:-Bsymbolic)
endif()

add_custom_target(stage
  COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:oqs>" "${STAGE_DIR}/liboqs.so"
  COMMAND "${CMAKE_COMMAND}" -E copy_directory
          "${CMAKE_CURRENT_BINARY_DIR}/upstream/include" "${STAGE_DIR}/include"
  VERBATIM)
add_dependencies(stage oqs)
