// Debian's gRPC is not instrumented, so ThreadSanitizer cannot see that starting an operation happens before
// its completion callback. These definitions interpose gRPC's C functions, and report that ordering.
#include <absl/synchronization/mutex.h>
#include <dlfcn.h>
#include <grpc/grpc.h>
#include <grpc/support/sync.h>
#include <sanitizer/tsan_interface.h>

namespace {

/// The address on which all batches and completions synchronise.
char completion_token;

template <auto kFunction>
auto find_original(const char* name) {
  static const auto original = reinterpret_cast<decltype(kFunction)>(dlsym(RTLD_NEXT, name));
  return original;
}

}  // namespace

grpc_call_error grpc_call_start_batch(grpc_call* call, const grpc_op* operations, size_t operation_count,
                                      void* tag, void* reserved) {
  __tsan_release(&completion_token);
  return find_original<&grpc_call_start_batch>(__func__)(call, operations, operation_count, tag, reserved);
}

grpc_event grpc_completion_queue_next(grpc_completion_queue* queue, gpr_timespec deadline, void* reserved) {
  __tsan_release(&completion_token);
  const grpc_event event = find_original<&grpc_completion_queue_next>(__func__)(queue, deadline, reserved);
  __tsan_acquire(&completion_token);
  return event;
}

// gRPC's executor, which runs OnDone and OnCancel, receives its closures under these mutexes.
void gpr_mu_lock(gpr_mu* mutex) {
  find_original<&gpr_mu_lock>(__func__)(mutex);
  __tsan_acquire(mutex);
}

void gpr_mu_unlock(gpr_mu* mutex) {
  __tsan_release(mutex);
  find_original<&gpr_mu_unlock>(__func__)(mutex);
}

int gpr_cv_wait(gpr_cv* condition, gpr_mu* mutex, gpr_timespec deadline) {
  __tsan_release(mutex);
  const int has_timed_out = find_original<&gpr_cv_wait>(__func__)(condition, mutex, deadline);
  __tsan_acquire(mutex);
  return has_timed_out;
}

// Reactors guard their state with Abseil's mutex, which Debian does not instrument either.
void absl::Mutex::Lock() {
  static const auto original =
      reinterpret_cast<void (*)(Mutex*)>(dlsym(RTLD_NEXT, "_ZN4absl7debian35Mutex4LockEv"));
  original(this);
  __tsan_acquire(this);
}

void absl::Mutex::Unlock() {
  static const auto original =
      reinterpret_cast<void (*)(Mutex*)>(dlsym(RTLD_NEXT, "_ZN4absl7debian35Mutex6UnlockEv"));
  __tsan_release(this);
  original(this);
}

// The last reference to a call may be dropped by an atomic inside libgrpc++, which cannot be interposed. Only
// the destruction of gRPC's own operation sets is exempted.
extern "C" const char* __tsan_default_suppressions() {
  return "race:grpc::internal::CallOpSet<*>::~CallOpSet\n";
}
