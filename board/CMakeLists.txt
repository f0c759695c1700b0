# The compiled parts of the board archive. build.py runs this with the Cortex-A53 toolchain file,
# and with Debian's arm64 packages unpacked under CMAKE_FIND_ROOT_PATH.
cmake_minimum_required(VERSION 3.22)
project(pqota_board C)

set(PQOTA_PYTHON OFF)
set(PQOTA_TOOL ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

set(headers "${CMAKE_FIND_ROOT_PATH}/usr/include")
include_directories(SYSTEM "${headers}" "${headers}/aarch64-linux-gnu")
add_compile_options(-fstack-protector-strong -D_FORTIFY_SOURCE=2)
add_link_options(LINKER:-z,relro,-z,now)
add_subdirectory(../native native)

add_library(_native MODULE ../native/python/module.c)
set_target_properties(_native PROPERTIES PREFIX "" SUFFIX .abi3.so)
target_compile_definitions(_native PRIVATE Py_LIMITED_API=0x030B0000)
target_include_directories(_native SYSTEM PRIVATE "${headers}/python3.11")
target_link_libraries(_native PRIVATE pqota)
install(TARGETS _native DESTINATION lib/agent/ota_core)

add_executable(pqota-vehicle ../native/launcher/launcher.c)
target_compile_definitions(pqota-vehicle PRIVATE _XOPEN_SOURCE=700)
target_link_options(pqota-vehicle PRIVATE -static)
install(TARGETS pqota-vehicle)
