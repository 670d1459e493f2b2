cmake_minimum_required(VERSION 3.16)
project(pvpp_touches CXX)

find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++)
find_program(GRPC_PLUGIN grpc_cpp_plugin)

set(PROTO_ROOT ${CMAKE_CURRENT_SOURCE_DIR}/../../proto CACHE PATH "pvpp's proto folder")
set(STUBS ${CMAKE_CURRENT_BINARY_DIR}/pvpp/v1/pressure.pb.cc ${CMAKE_CURRENT_BINARY_DIR}/pvpp/v1/pressure.grpc.pb.cc)
add_custom_command(
  OUTPUT ${STUBS}
  COMMAND protobuf::protoc -I${PROTO_ROOT} --experimental_allow_proto3_optional --cpp_out=. --grpc_out=.
          --plugin=protoc-gen-grpc=${GRPC_PLUGIN} pvpp/v1/pressure.proto
  DEPENDS ${PROTO_ROOT}/pvpp/v1/pressure.proto)

add_executable(touches touches.cc ${STUBS})
target_compile_features(touches PRIVATE cxx_std_17)
target_include_directories(touches PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(touches PRIVATE PkgConfig::GRPC protobuf::libprotobuf)
# One translation unit parses gRPC's headers once, in half the time.
set_target_properties(touches PROPERTIES UNITY_BUILD ON)
