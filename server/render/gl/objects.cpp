#include "server/render/gl/objects.hpp"

#include <format>
#include <stdexcept>

#include "embedded/shaders.hpp"

namespace gheart::render::gl {
namespace {

constexpr std::size_t kMaxPrograms = 128;

void attach_stage(GLuint program, const std::string& definitions, const ProgramCache::Stage& stage) {
  std::string text = "#version 450\n" + definitions;
  for (const std::string_view file_name : stage.file_names)
    text += embedded::find_file(embedded::list_shaders(), file_name).value();
  const GLuint shader = glCreateShader(stage.kind);
  const char* characters = text.c_str();
  glShaderSource(shader, 1, &characters, nullptr);
  glCompileShader(shader);
  GLint compile_status = 0;
  glGetShaderiv(shader, GL_COMPILE_STATUS, &compile_status);
  std::string log(4096, '\0');
  glGetShaderInfoLog(shader, static_cast<GLsizei>(log.size()), nullptr, log.data());
  glAttachShader(program, shader);
  glDeleteShader(shader);
  if (compile_status == 0)
    throw std::runtime_error(std::format("shader compilation failed: {}", log.c_str()));
}

}  // namespace

Texture::Texture(GLenum target, TextureFormat format, glm::ivec3 size, const void* texels)
    : format_(format), size_(size), is_2d_(target == GL_TEXTURE_2D || target == GL_TEXTURE_1D_ARRAY) {
  GLuint name = 0;
  glCreateTextures(target, 1, &name);
  handle_ = GlHandle(name, glDeleteTextures);
  if (is_2d_)
    glTextureStorage2D(name, 1, format.internal, size.x, size.y);
  else
    glTextureStorage3D(name, 1, format.internal, size.x, size.y, size.z);
  for (const GLenum filter : {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER})
    glTextureParameteri(name, filter, format.components == GL_RED_INTEGER ? GL_NEAREST : GL_LINEAR);
  for (const GLenum wrap : {GL_TEXTURE_WRAP_S, GL_TEXTURE_WRAP_T, GL_TEXTURE_WRAP_R})
    glTextureParameteri(name, wrap, GL_CLAMP_TO_EDGE);
  check_gl_errors();
  if (texels != nullptr) write(glm::ivec3(0), size, texels);
}

void Texture::write(glm::ivec3 first, glm::ivec3 size, const void* texels) const {
  glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
  if (is_2d_)
    glTextureSubImage2D(handle_, 0, first.x, first.y, size.x, size.y, format_.components, format_.type,
                        texels);
  else
    glTextureSubImage3D(handle_, 0, first.x, first.y, first.z, size.x, size.y, size.z, format_.components,
                        format_.type, texels);
}

void Texture::clear(const void* texel) const {
  glClearTexImage(handle_, 0, format_.components, format_.type, texel);
}

void Texture::copy_from(const Texture& source) const {
  glCopyImageSubData(source.handle_, GL_TEXTURE_2D, 0, 0, 0, 0, handle_, GL_TEXTURE_2D, 0, 0, 0, 0, size_.x,
                     size_.y, 1);
}

void Texture::bind_image(int unit) const {
  glBindImageTexture(unit, handle_, 0, is_2d_ ? GL_FALSE : GL_TRUE, 0, GL_READ_WRITE, format_.internal);
}

Buffer::Buffer() {
  GLuint name = 0;
  glCreateBuffers(1, &name);
  handle_ = GlHandle(name, glDeleteBuffers);
}

void Buffer::upload(const void* data, std::size_t byte_count) const {
  glNamedBufferData(handle_, static_cast<GLsizeiptr>(byte_count), data, GL_DYNAMIC_DRAW);
}

bool ProgramCache::use_program(const std::string& definitions, std::initializer_list<Stage> stages) {
  const std::pair key(std::string(stages.begin()->file_names.back()), definitions);
  if (const auto match = programs_.find(key); match != programs_.end()) {
    glUseProgram(match->second);
    return false;
  }
  GlHandle program(glCreateProgram(), [](GLsizei, const GLuint* name) { glDeleteProgram(*name); });
  for (const Stage& stage : stages) attach_stage(program, definitions, stage);
  glLinkProgram(program);
  GLint link_status = 0;
  glGetProgramiv(program, GL_LINK_STATUS, &link_status);
  if (link_status == 0) {
    std::string log(4096, '\0');
    glGetProgramInfoLog(program, static_cast<GLsizei>(log.size()), nullptr, log.data());
    throw std::runtime_error(std::format("shader linking failed: {}", log.c_str()));
  }
  glUseProgram(program);
  if (programs_.size() >= kMaxPrograms) programs_.clear();
  programs_.emplace(key, std::move(program));
  return true;
}

void check_gl_errors() {
  const GLenum error = glGetError();
  if (error == GL_OUT_OF_MEMORY) throw std::runtime_error("the GL device is out of memory");
  if (error != GL_NO_ERROR) throw std::runtime_error(std::format("GL error {:#x}", error));
}

}  // namespace gheart::render::gl
