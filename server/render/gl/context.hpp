#pragma once

#include <string>

namespace gheart::render::gl {

/// A headless OpenGL 4.5 context.
class Context {
 public:
  /// Selects the NVIDIA device with index `cuda_device`, else any NVIDIA device, else llvmpipe. Throws
  /// NoGlError.
  Context(int cuda_device, bool force_software);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  const std::string& get_description() const { return description_; }
  bool is_software() const { return is_software_; }

  /// Makes the context current on the calling thread for this object's lifetime.
  class ScopedBinding {
   public:
    explicit ScopedBinding(const Context& context);
    ~ScopedBinding();
    ScopedBinding(const ScopedBinding&) = delete;
    ScopedBinding& operator=(const ScopedBinding&) = delete;

   private:
    void* display_;
  };

 private:
  bool open_device(void* device);

  void* display_ = nullptr;
  void* context_ = nullptr;
  std::string description_;
  bool is_software_ = false;
};

}  // namespace gheart::render::gl
