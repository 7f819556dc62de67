#pragma once

#include <epoxy/gl.h>
#include <glm/vec3.hpp>

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// RAII wrappers of GL objects. Their context must be current during construction, use and destruction.
namespace gheart::render::gl {

struct TextureFormat {
  GLenum internal;
  GLenum components;
  GLenum type;
  int bytes;
};

inline constexpr TextureFormat kR8Integer{GL_R8UI, GL_RED_INTEGER, GL_UNSIGNED_BYTE, 1};
inline constexpr TextureFormat kR32Integer{GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT, 4};
inline constexpr TextureFormat kR8{GL_R8, GL_RED, GL_UNSIGNED_BYTE, 1};
inline constexpr TextureFormat kRg16{GL_RG16, GL_RG, GL_UNSIGNED_SHORT, 4};
inline constexpr TextureFormat kRgba8{GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, 4};
inline constexpr TextureFormat kRgba16{GL_RGBA16, GL_RGBA, GL_UNSIGNED_SHORT, 8};
inline constexpr TextureFormat kRgbaHalf{GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT, 8};
inline constexpr TextureFormat kRgbaFloat{GL_RGBA32F, GL_RGBA, GL_FLOAT, 16};
inline constexpr TextureFormat kDepth{GL_DEPTH_COMPONENT32F, GL_DEPTH_COMPONENT, GL_FLOAT, 4};

/// Owns a GL object name and deletes the object on destruction.
class GlHandle {
 public:
  using Deleter = void (*)(GLsizei, const GLuint*);
  GlHandle() = default;
  GlHandle(GLuint object_name, Deleter deleter) : handle_(object_name), deleter_(deleter) {}
  GlHandle(GlHandle&& other) noexcept { *this = std::move(other); }
  GlHandle& operator=(GlHandle&& other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(deleter_, other.deleter_);
    return *this;
  }
  ~GlHandle() {
    if (handle_ != 0) deleter_(1, &handle_);
  }
  operator GLuint() const { return handle_; }

 private:
  GLuint handle_ = 0;
  Deleter deleter_ = nullptr;
};

/// A texture with clamp-to-edge wrapping and linear filtering (nearest for integer formats).
class Texture {
 public:
  Texture() = default;
  Texture(GLenum target, TextureFormat format, glm::ivec3 size, const void* texels = nullptr);

  void write(glm::ivec3 first, glm::ivec3 size, const void* texels) const;
  /// Sets every texel to `texel`, or to zero if it is null.
  void clear(const void* texel = nullptr) const;
  /// Both textures must be 2D, with equal size and format.
  void copy_from(const Texture& source) const;
  void bind(int unit) const { glBindTextureUnit(unit, handle_); }
  void bind_image(int unit) const;

  GLuint get_handle() const { return handle_; }
  glm::ivec3 size() const { return size_; }
  std::int64_t get_byte_count() const { return std::int64_t{size_.x} * size_.y * size_.z * format_.bytes; }

 private:
  GlHandle handle_;
  TextureFormat format_{};
  glm::ivec3 size_{0};
  bool is_2d_ = false;
};

class Buffer {
 public:
  Buffer();
  /// Reallocates the storage, so that commands in flight keep the previous contents.
  void upload(const void* data, std::size_t byte_count) const;
  template <class T>
  void upload(const std::vector<T>& items) const {
    upload(items.data(), items.size() * sizeof(T));
  }
  void bind(GLenum target, int index) const { glBindBufferBase(target, index, handle_); }
  GLuint get_handle() const { return handle_; }

 private:
  GlHandle handle_;
};

/// Bounded cache of compiled shader programs.
class ProgramCache {
 public:
  struct Stage {
    GLenum kind;
    /// Files of server/render/shaders, which are concatenated in this order.
    std::vector<std::string_view> file_names;
  };

  /// Binds the program, compiling it on a miss. `definitions` are prepended to each stage. Returns true if it
  /// was compiled.
  bool use_program(const std::string& definitions, std::initializer_list<Stage> stages);

 private:
  /// Keyed by the last file name of the first stage, and by the definitions.
  std::map<std::pair<std::string, std::string>, GlHandle> programs_;
};

/// Throws if GL has reported an error, such as GL_OUT_OF_MEMORY, since the last call.
void check_gl_errors();

}  // namespace gheart::render::gl
