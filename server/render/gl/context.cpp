#include "server/render/gl/context.hpp"

#include <epoxy/egl.h>
#include <epoxy/gl.h>

#include <algorithm>
#include <array>
#include <vector>

#include "server/render/renderer.hpp"

namespace gheart::render::gl {
namespace {

/// In order of preference.
enum class DeviceKind { kCudaMatch, kNvidia, kSoftware, kOther };

// Epoxy resolves only display extensions; these are client and device extensions.
template <class Function>
Function load_egl_function(const char* name) {
  return reinterpret_cast<Function>(eglGetProcAddress(name));
}

DeviceKind classify_device(EGLDeviceEXT device, int cuda_device) {
  const char* extensions =
      load_egl_function<PFNEGLQUERYDEVICESTRINGEXTPROC>("eglQueryDeviceStringEXT")(device, EGL_EXTENSIONS);
  if (epoxy_extension_in_string(extensions, "EGL_MESA_device_software")) return DeviceKind::kSoftware;
  if (!epoxy_extension_in_string(extensions, "EGL_NV_device_cuda")) return DeviceKind::kOther;
  // EGL and CUDA enumerate devices in different orders.
  EGLAttrib cuda_index = -1;
  load_egl_function<PFNEGLQUERYDEVICEATTRIBEXTPROC>("eglQueryDeviceAttribEXT")(device, EGL_CUDA_DEVICE_NV,
                                                                               &cuda_index);
  return cuda_index == cuda_device ? DeviceKind::kCudaMatch : DeviceKind::kNvidia;
}

std::vector<EGLDeviceEXT> list_devices() {
  if (!epoxy_has_egl()) throw NoGlError("no GL: libEGL is not installed");
  const char* extensions = eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS);
  if (extensions == nullptr || !epoxy_extension_in_string(extensions, "EGL_EXT_device_base")) return {};
  std::vector<EGLDeviceEXT> devices(64);
  EGLint device_count = 0;
  load_egl_function<PFNEGLQUERYDEVICESEXTPROC>("eglQueryDevicesEXT")(64, devices.data(), &device_count);
  devices.resize(device_count);
  return devices;
}

}  // namespace

Context::Context(int cuda_device, bool software) {
  const std::vector<EGLDeviceEXT> devices = list_devices();
  std::string reason = software ? "as requested" : "no NVIDIA device with GL was found";
  for (const DeviceKind kind : {DeviceKind::kCudaMatch, DeviceKind::kNvidia, DeviceKind::kSoftware}) {
    is_software_ = kind == DeviceKind::kSoftware;
    for (EGLDeviceEXT device : devices) {
      if ((software && !is_software_) || classify_device(device, cuda_device) != kind) continue;
      if (open_device(device)) {
        const ScopedBinding binding(*this);
        description_ = reinterpret_cast<const char*>(glGetString(GL_RENDERER));
        if (is_software_) description_ += ", on the CPU: " + reason;
        return;
      }
      reason = "the NVIDIA device does not support GL, as on a MIG slice";
    }
  }
  throw NoGlError(
      "no GL: neither an NVIDIA device nor llvmpipe provides OpenGL 4.5 through EGL; install libegl-mesa0 "
      "and "
      "libgl1-mesa-dri");
}

bool Context::open_device(void* device) {
  display_ = load_egl_function<PFNEGLGETPLATFORMDISPLAYEXTPROC>("eglGetPlatformDisplayEXT")(
      EGL_PLATFORM_DEVICE_EXT, device, nullptr);
  if (display_ == EGL_NO_DISPLAY || !eglInitialize(display_, nullptr, nullptr) || !eglBindAPI(EGL_OPENGL_API))
    return false;
  const std::array<EGLint, 5> version{EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 5, EGL_NONE};
  context_ = eglCreateContext(display_, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version.data());
  return context_ != EGL_NO_CONTEXT;
}

// The display is not terminated, because all contexts on the device share it.
Context::~Context() { eglDestroyContext(display_, context_); }

Context::ScopedBinding::ScopedBinding(const Context& context) : display_(context.display_) {
  if (!eglBindAPI(EGL_OPENGL_API) ||
      !eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, context.context_))
    throw NoGlError("the GL context was lost");
}

Context::ScopedBinding::~ScopedBinding() {
  eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
}

}  // namespace gheart::render::gl
