# Only kernels/portable/ and kernels/cuda/ go through nvcc, as CMake's CUDA language. That leaves the
# rest to the host compiler and lets ccache work, neither of which Kokkos's compiler launcher would.

# Each architecture gets machine code and PTX, and the driver compiles the newest PTX for later
# chips. An installed Kokkos is built for one architecture, which we then follow.
cmake_path(IS_PREFIX own_kokkos "${Kokkos_DIR}" NORMALIZE kokkos_is_ours)
if(NOT CMAKE_CUDA_ARCHITECTURES AND kokkos_is_ours)
  set(CMAKE_CUDA_ARCHITECTURES 80 90)
elseif(NOT CMAKE_CUDA_ARCHITECTURES)
  string(REGEX MATCH "(VOLTA|TURING|AMPERE|ADA|HOPPER|BLACKWELL)([0-9]+)" _ "${Kokkos_ARCH}")
  set(CMAKE_CUDA_ARCHITECTURES ${CMAKE_MATCH_2})
endif()
enable_language(CUDA)

# Only the program links NVIDIA's libraries, so that the same objects can link the simulator instead.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
set_property(TARGET Kokkos::CUDA PROPERTY INTERFACE_LINK_LIBRARIES "")
set_property(TARGET Kokkos::kokkoscore PROPERTY INTERFACE_COMPILE_OPTIONS "")
set_property(TARGET Kokkos::kokkoscore PROPERTY INTERFACE_LINK_OPTIONS "")
# The simulator reads the PTX, so it stays uncompressed. With PROA_WERROR, a spill fails the build.
set(PROA_NVCC_OPTIONS --extended-lambda --no-compress -Xptxas=--warn-on-spills
                      --pre-include=${CMAKE_CURRENT_LIST_DIR}/cuda13_compat.hpp)
if(Kokkos_VERSION VERSION_LESS 4)
  # Its half type does not compile with current toolkits, and we have our own.
  list(APPEND PROA_NVCC_OPTIONS -DKOKKOS_CUDA_HALF_HPP_)
endif()

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} $ENV{NCCL_ROOT}/include REQUIRED)
find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR} $ENV{NCCL_ROOT}/lib REQUIRED)
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS} ${NCCL_INCLUDE_DIR})
add_library(cuda_libraries INTERFACE)
target_link_libraries(cuda_libraries INTERFACE CUDA::cublasLt CUDA::cudart ${NCCL_LIBRARY} ${CMAKE_DL_LIBS})
