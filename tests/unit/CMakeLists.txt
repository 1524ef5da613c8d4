find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(proa_tests ${sources})
# The tests spend their time in the libraries, and optimising them only slows the build.
target_compile_options(proa_tests PRIVATE -O0)
target_link_libraries(proa_tests PRIVATE proa_train proa_fuzz_targets GTest::gtest rapidcheck
                                         nlohmann_json::nlohmann_json ZLIB::ZLIB)
add_test(NAME unit COMMAND proa_tests)

# For one file only, so that the others compile the same in every clone.
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS PROA_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")

# The CUDA code's own source, run on the CPU: attention by emulation, and the calls to NVIDIA's
# libraries over fakes, which need only their headers.
if(NOT PROA_CUDA)
  find_package(Boost REQUIRED CONFIG COMPONENTS context)
  file(GLOB emulation CONFIGURE_DEPENDS gpu/*.cpp)
  target_sources(proa_tests PRIVATE ${emulation})
  set_source_files_properties(${emulation} PROPERTIES COMPILE_OPTIONS -O2)
  target_link_libraries(proa_tests PRIVATE Boost::context)

  find_package(CUDAToolkit QUIET)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} $ENV{NCCL_ROOT}/include)
  if(CUDAToolkit_FOUND AND NCCL_INCLUDE_DIR)
    file(GLOB faked CONFIGURE_DEPENDS nvidia/*.cpp)
    target_sources(proa_tests PRIVATE ${faked} ${PROJECT_SOURCE_DIR}/kernels/cuda/matmul.cpp
                                      ${PROJECT_SOURCE_DIR}/src/parallel/cuda/nccl_transport.cpp)
    target_include_directories(proa_tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${NCCL_INCLUDE_DIR})
  else()
    message(WARNING "The tests of cuBLASLt's and NCCL's calls are left out, for want of their headers.")
  endif()
endif()

if(PROA_SANITIZE)
  target_sources(proa_tests PRIVATE ../fuzz/sanitizer_settings.cpp)
endif()
