#pragma once

namespace gheart::io {

/// RAII marker for the time that this thread spends in an ITK, GDCM or VTK parser. These crash on some
/// corrupt files; a crash handler uses the marker to distinguish such a crash from a bug in this program.
class ThirdPartyParserScope {
 public:
  ThirdPartyParserScope() { ++nesting_depth; }
  ~ThirdPartyParserScope() { --nesting_depth; }
  ThirdPartyParserScope(const ThirdPartyParserScope&) = delete;
  ThirdPartyParserScope& operator=(const ThirdPartyParserScope&) = delete;

  /// Async-signal-safe.
  static bool is_active() { return nesting_depth > 0; }

 private:
  static inline thread_local int nesting_depth = 0;
};

}  // namespace gheart::io
