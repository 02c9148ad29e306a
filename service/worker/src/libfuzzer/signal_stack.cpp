// Preloaded into a fuzz target that has no sanitizer. libFuzzer saves the failing input from its
// handler of SIGSEGV, which cannot run on a stack that has overflowed. It keeps the SA_ONSTACK flag
// if it finds that set, so this sets it, and gives each thread a second stack.

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

namespace {

constexpr size_t STACK_BYTES = 256 << 10;

// Holds each thread's second stack, and frees it when the thread ends.
pthread_key_t stack_key;
pthread_once_t has_key = PTHREAD_ONCE_INIT;

void remove_stack(void *memory) {
  stack_t none = {};
  none.ss_flags = SS_DISABLE;
  sigaltstack(&none, nullptr);
  free(memory);
}

void add_stack() {
  pthread_once(&has_key, [] { pthread_key_create(&stack_key, remove_stack); });
  stack_t stack = {};
  stack.ss_sp = malloc(STACK_BYTES);
  stack.ss_size = STACK_BYTES;
  if (stack.ss_sp != nullptr && sigaltstack(&stack, nullptr) == 0) {
    pthread_setspecific(stack_key, stack.ss_sp);
  }
}

__attribute__((constructor)) void start() {
  add_stack();
  struct sigaction action = {};
  sigaction(SIGSEGV, nullptr, &action);
  action.sa_flags |= SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
}

struct Job {
  void *(*routine)(void *);
  void *argument;
};

void *run(void *given) {
  const Job job = *static_cast<Job *>(given);
  free(given);
  add_stack();
  return job.routine(job.argument);
}

} // namespace

extern "C" int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                              void *argument) {
  const auto create = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  auto *job = static_cast<Job *>(malloc(sizeof(Job)));
  if (job == nullptr) {
    return EAGAIN;
  }
  *job = {routine, argument};
  const int error = create(thread, attributes, run, job);
  if (error != 0) {
    free(job);
  }
  return error;
}
