# The single definition of the version, for the whole project and for a standalone build of client/.
set(GHEART_VERSION 0.1.0)
