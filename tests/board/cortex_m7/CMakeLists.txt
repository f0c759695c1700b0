# The programs that the emulated Cortex-M7 runs. Configure with native/toolchains/cortex-m7.cmake.
cmake_minimum_required(VERSION 3.22)
project(pqota_cortex_m7 C)

set(PQOTA_PYTHON OFF)
add_compile_options(-Werror -Wall -Wextra -Wconversion)
add_subdirectory(../../../native native EXCLUDE_FROM_ALL)

# The same sources and options as the real library, but for one definition.
get_target_property(folder pqota_compact SOURCE_DIR)
get_target_property(sources pqota_compact SOURCES)
list(TRANSFORM sources PREPEND "${folder}/")
add_library(unhardened_library STATIC ${sources})
target_include_directories(unhardened_library PUBLIC
  $<TARGET_PROPERTY:pqota_compact,INCLUDE_DIRECTORIES>)
target_compile_options(unhardened_library PRIVATE $<TARGET_PROPERTY:pqota_compact,COMPILE_OPTIONS>)
target_compile_definitions(unhardened_library PRIVATE PQOTA_COMPACT_UNSAFE_SINGLE_PASS)
target_link_libraries(unhardened_library PUBLIC pqota)

# The emulator picks an algorithm by its symbol. `finder` names them all, so the linker keeps them.
function(firmware name library finder)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ${library})
  target_link_options(${name} PRIVATE -nostdlib LINKER:--gc-sections,--require-defined=${finder}
    "-T${CMAKE_CURRENT_SOURCE_DIR}/firmware.ld")
endfunction()

# These two link with no C library and no libgcc, which shows that they need neither.
firmware(hardened pqota_compact pqota_compact_find compact_main.c)
firmware(unhardened unhardened_library pqota_compact_find compact_main.c)
firmware(portable "pqota;gcc" pqota_algorithm_find portable_main.c)
firmware(probe "" pqota_probe probe.c)
