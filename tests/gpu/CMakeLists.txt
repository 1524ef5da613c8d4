# Programs that the Python tests of this folder run on the simulated GPU.
find_package(GTest REQUIRED)
find_path(CUTLASS_INCLUDE_DIR cute/atom/mma_traits_sm80.hpp REQUIRED
          HINTS ${PROA_GPU_TOOLS}/cutlass_library/source/include)

# The portable kernels' own unit tests run here too.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp *_test.cu)
add_executable(proa_gpu_tests ${sources} ../support/main.cpp ../unit/kernels/kernels_test.cpp)
target_compile_options(proa_gpu_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
target_include_directories(proa_gpu_tests SYSTEM PRIVATE ${CUTLASS_INCLUDE_DIR})
target_link_libraries(proa_gpu_tests PRIVATE proa_model proa_simulator GTest::gtest)
set_source_files_properties(../support/main.cpp PROPERTIES
  COMPILE_DEFINITIONS PROA_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")

add_executable(proa_planted_faults planted_faults.cu)
target_link_libraries(proa_planted_faults PRIVATE proa_simulator)

foreach(program proa_gpu_tests proa_planted_faults)
  set_target_properties(${program} PROPERTIES CUDA_ARCHITECTURES 80-virtual CUDA_STANDARD 17)
  target_compile_options(${program} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--no-compress>)
endforeach()
