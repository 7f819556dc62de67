#pragma once

// The number of threads that parallel regions may use. Every OpenMP region takes its `num_threads` from here,
// because OpenMP's own setting is not inherited by the threads that a program starts.
namespace gheart {

/// Sets the budget of all threads in the process. 0, the default, is the available core count, or
/// the calling thread's `omp_set_num_threads` if that is lower.
void set_thread_budget(int thread_count);

/// Returns the calling thread's innermost ScopedThreadLimit, or else the budget of the process.
int get_thread_budget();

/// Replaces the calling thread's budget with `thread_count` for this object's lifetime. 0 has no effect.
class ScopedThreadLimit {
 public:
  explicit ScopedThreadLimit(int thread_count);
  ~ScopedThreadLimit();
  ScopedThreadLimit(const ScopedThreadLimit&) = delete;
  ScopedThreadLimit& operator=(const ScopedThreadLimit&) = delete;

 private:
  int previous_thread_count_;
};

}  // namespace gheart
