find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# One program holds the tests of unit/ and of mpi/. Under mpirun it runs the second kind.
file(GLOB_RECURSE tests CONFIGURE_DEPENDS *.cpp ../mpi/*.cpp)
file(GLOB support CONFIGURE_DEPENDS ../support/*.cpp)
add_executable(proa_tests ${tests} ${support})
target_include_directories(proa_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
# The tests spend their time in the libraries, and optimising them only slows the build.
target_compile_options(proa_tests PRIVATE -O0)
target_link_libraries(proa_tests PRIVATE proa_train proa_fuzz_targets GTest::gtest rapidcheck
                                         nlohmann_json::nlohmann_json ZLIB::ZLIB)
set_target_properties(proa_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 12)
add_test(NAME unit COMMAND proa_tests)

# For one file only, so that the others compile the same in every clone.
set_source_files_properties(../support/main.cpp PROPERTIES
  COMPILE_DEFINITIONS PROA_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")

if(PROA_SANITIZE)
  target_link_libraries(proa_tests PRIVATE proa_sanitizer_settings)
endif()
