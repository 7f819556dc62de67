# One library per schema file, so that a change to one rebuilds only its users.
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

# gheart_schema(NAME [SERVICE] [IMPORTS names...]) makes gheart_proto_NAME from gheart/v1/NAME.proto.
function(gheart_schema name)
  cmake_parse_arguments(ARG "SERVICE" "" "IMPORTS" ${ARGN})
  set(schema ${CMAKE_CURRENT_SOURCE_DIR}/gheart/v1/${name}.proto)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/gheart/v1/${name})
  set(outputs ${stem}.pb.cc ${stem}.pb.h)
  if(ARG_SERVICE)
    list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
    set(grpc --grpc_out=${CMAKE_CURRENT_BINARY_DIR} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
  endif()
  add_custom_command(OUTPUT ${outputs} DEPENDS ${schema}
    COMMAND protobuf::protoc -I${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${CMAKE_CURRENT_BINARY_DIR} ${grpc} ${schema})
  add_library(gheart_proto_${name} STATIC ${outputs})
  set_target_properties(gheart_proto_${name} PROPERTIES UNITY_BUILD OFF)
  target_compile_options(gheart_proto_${name} PRIVATE -O0)
  target_include_directories(gheart_proto_${name} SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  list(TRANSFORM ARG_IMPORTS PREPEND gheart_proto_)
  target_link_libraries(gheart_proto_${name} PUBLIC protobuf::libprotobuf ${ARG_IMPORTS})
endfunction()

gheart_schema(options)
gheart_schema(anatomy IMPORTS options)
gheart_schema(view IMPORTS options)
gheart_schema(scenario IMPORTS anatomy view)
gheart_schema(run IMPORTS scenario)
gheart_schema(service SERVICE IMPORTS run)
