# Builds the browser client and embeds it in the library gheart_embedded_page.
find_program(NPM npm REQUIRED)

add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/packages.stamp
  DEPENDS package-lock.json
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMAND ${NPM} ci --include=dev --ignore-scripts --prefer-offline --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch ${CMAKE_CURRENT_BINARY_DIR}/packages.stamp
  COMMENT "Installing the page's packages")

file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS src/*.ts src/*.tsx src/*.css src/*.html src/*.svg tools/*.js)
file(GLOB schemas CONFIGURE_DEPENDS ${GHEART_ROOT}/proto/gheart/v1/*.proto)
set(page_directory ${CMAKE_CURRENT_BINARY_DIR}/page)
set(page_files index.html app.js app.css icon.svg)
list(TRANSFORM page_files PREPEND ${page_directory}/)
list(TRANSFORM page_files APPEND .gz OUTPUT_VARIABLE gzipped_files)
add_custom_command(OUTPUT ${page_files} ${gzipped_files}
  DEPENDS ${page_sources} ${schemas} tsconfig.json ${CMAKE_CURRENT_BINARY_DIR}/packages.stamp
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMAND ${CMAKE_COMMAND} -E env PROTOC=${Protobuf_PROTOC_EXECUTABLE} ${NPM} run --silent build -- ${page_directory}
  COMMENT "Bundling the page")

gheart_embed(page ${page_files} ${gzipped_files})
