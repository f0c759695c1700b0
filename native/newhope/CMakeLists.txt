# NewHope, for comparison only: the two benchmarks link it, and nothing else does.
add_library(newhope STATIC EXCLUDE_FROM_ALL coding.c hash.c kem.c ring.c sample.c)
target_include_directories(newhope PUBLIC .)
target_link_libraries(newhope PRIVATE pqota) # for Keccak-f[1600]

if(PQOTA_PYTHON)
  set_target_properties(newhope PROPERTIES POSITION_INDEPENDENT_CODE ON)
  Python_add_library(_newhope MODULE module.c)
  set_target_properties(_newhope PROPERTIES SUFFIX .abi3.so)
  target_compile_definitions(_newhope PRIVATE Py_LIMITED_API=0x030B0000)
  target_link_libraries(_newhope PRIVATE newhope)
  install(TARGETS _newhope DESTINATION pqota/bench)
endif()

if(PQOTA_LINT)
  add_executable(exchanges exchanges.c)
  target_link_libraries(exchanges PRIVATE newhope)
endif()
