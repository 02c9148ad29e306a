// Preloaded into a program that has no handler of its own. When that faults, this writes a line for
// each frame to the file that SPVTRIP_STACK names: the address within its object, and that object.

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <initializer_list>

namespace {

constexpr int kMostFrames = 200;
// The fault may be an overflow of the thread's own stack.
char handler_stack[1 << 17];
const char* report;
char program[PATH_MAX];

void dump(int number, siginfo_t* info, void*) {
  // A signal that was sent with kill says nothing about where the fault is.
  int file = info->si_code == SI_USER ? -1 : open(report, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (file >= 0) {
    void* frames[kMostFrames];
    int count = backtrace(frames, kMostFrames);
    // The first two are this handler and the kernel's way into it.
    for (int index = 2; index < count; index++) {
      // Each but the faulting one is a return address, which may be the next function's first.
      char* address = static_cast<char*>(frames[index]) - (index > 2);
      Dl_info symbol;
      link_map* object;
      if (dladdr1(address, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP)) {
        dprintf(file, "%zx %s\n", reinterpret_cast<size_t>(address) - object->l_addr,
                object->l_name[0] ? object->l_name : program);
      }
    }
  }
  // The default action is back by now, and takes place when this returns.
  raise(number);
}

__attribute__((constructor)) void install() {
  report = getenv("SPVTRIP_STACK");
  if (!report || readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
  // The first call loads the unwinder, which a handler must not.
  void* frame;
  backtrace(&frame, 1);
  stack_t stack = {};
  stack.ss_sp = handler_stack;
  stack.ss_size = sizeof handler_stack;
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = dump;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
  for (int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP}) {
    sigaction(number, &action, nullptr);
  }
}

}  // namespace
