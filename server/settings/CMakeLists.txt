# The conda-forge toml++ package is header-only and needs no flags.
pkg_check_modules(TOML IMPORTED_TARGET tomlplusplus)
gheart_library(settings PUBLIC gheart_base gheart_proto_options PRIVATE $<TARGET_NAME_IF_EXISTS:PkgConfig::TOML>)
