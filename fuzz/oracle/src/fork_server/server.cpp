// Preloaded into a step's program. It stops the program just before `main`, when the dynamic loader
// and the static constructors have done their work, and forks it there once for each request.
//
// Its standard input is a socket. Each message in either direction is a length of four bytes and
// that many bytes of strings, each of which ends with a zero byte. A number is sent as an `int`.
//
//   sent once:       the paths of the loaded libraries
//   a request:       standard output, standard error, the directory, TMPDIR=PATH, and the arguments
//   sent for each:   the process id, and when that has ended its status as `wait` gives it

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

using Main = int (*)(int, char**, char**);

constexpr int kSocket = STDIN_FILENO;
// Holds the id of the process that wants a server. A constructor's own child is not to serve.
constexpr char kMark[] = "SPVTRIP_FORK_SERVER_OF";
// A program that is running cannot be overwritten, so an idle server makes way for the next build.
constexpr int kIdleMilliseconds = 2000;
constexpr size_t kRoom = 1 << 22;
// What a shell exits with when it cannot start a program.
constexpr int kCannotStart = 126;

Main program_main;

// Memory that is not the program's heap, which should look as it does after a plain start.
char* map_room() {
  void* room = mmap(nullptr, kRoom, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) _exit(kCannotStart);
  return static_cast<char*>(room);
}

struct Strings {
  char* bytes = map_room();
  uint32_t length = 0;

  void add(const char* text) {
    size_t size = strlen(text) + 1;
    if (size > kRoom - length) _exit(kCannotStart);
    memcpy(bytes + length, text, size);
    length += size;
  }
};

void send_all(const void* bytes, size_t length) {
  if (send(kSocket, bytes, length, MSG_NOSIGNAL) != static_cast<ssize_t>(length)) _exit(0);
}

void receive_all(void* bytes, size_t length) {
  if (recv(kSocket, bytes, length, MSG_WAITALL) != static_cast<ssize_t>(length)) _exit(0);
}

void send_libraries() {
  Strings names;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* all) {
        static_cast<Strings*>(all)->add(library->dlpi_name);
        return 0;
      },
      &names);
  send_all(&names.length, sizeof names.length);
  send_all(names.bytes, names.length);
  munmap(names.bytes, kRoom);
}

// Takes this library and its mark out of the environment. It is the last in LD_PRELOAD.
void leave_environment() {
  unsetenv(kMark);
  char* preloaded = getenv("LD_PRELOAD");
  char* own = preloaded ? strrchr(preloaded, ' ') : nullptr;
  if (own == nullptr) return;
  *own = '\0';
  if (own == preloaded) unsetenv("LD_PRELOAD");
}

// Where the kernel has this process's code, data and stack, by the fields of `stat` in proc(5).
prctl_mm_map memory_layout() {
  char text[2048] = {};
  int file = open("/proc/self/stat", O_RDONLY);
  char* rest = read(file, text, sizeof text - 1) > 0 ? strrchr(text, ')') : nullptr;
  close(file);
  unsigned long long field[48] = {};
  for (int number = 3; number < 48 && rest; number++) {
    rest = strchr(rest + 1, ' ');
    field[number] = rest ? strtoull(rest, nullptr, 10) : 0;
  }
  prctl_mm_map layout = {};
  layout.start_code = field[26];
  layout.end_code = field[27];
  layout.start_stack = field[28];
  layout.start_data = field[45];
  layout.end_data = field[46];
  layout.start_brk = field[47];
  layout.exe_fd = -1;
  return layout;
}

// Makes /proc show the step's arguments and environment, and not the server's. A kernel without
// CONFIG_CHECKPOINT_RESTORE refuses, which only a program that reads those files can tell.
void show_in_proc(prctl_mm_map layout, const char* arguments, Strings& request) {
  layout.arg_start = reinterpret_cast<uintptr_t>(arguments);
  layout.arg_end = layout.env_start = reinterpret_cast<uintptr_t>(request.bytes + request.length);
  for (char** variable = environ; *variable; variable++) request.add(*variable);
  layout.env_end = reinterpret_cast<uintptr_t>(request.bytes + request.length);
  layout.brk = reinterpret_cast<uintptr_t>(sbrk(0));
  prctl(PR_SET_MM, PR_SET_MM_MAP, &layout, sizeof layout, 0);
}

void redirect(int stream, const char* path, int access) {
  int file = open(path, access);
  if (file < 0 || dup2(file, stream) < 0) _exit(kCannotStart);
  close(file);
  // The file starts with what the constructors printed.
  lseek(stream, 0, SEEK_END);
}

// Turns the forked process into the step, and gives its arguments.
char** become_step(Strings& request, pid_t server, const prctl_mm_map& layout, int& count) {
  char* at = request.bytes;
  auto next = [&at] {
    char* text = at;
    at += strlen(at) + 1;
    return text;
  };
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != server) _exit(kCannotStart);
  redirect(STDOUT_FILENO, next(), O_RDWR);
  redirect(STDERR_FILENO, next(), O_RDWR);
  redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
  // Unlike setenv, this takes nothing from the heap, on whose layout a memory error may depend.
  if (chdir(next()) != 0 || putenv(next()) != 0) _exit(kCannotStart);
  char** arguments = reinterpret_cast<char**>(map_room());
  for (count = 0; at < request.bytes + request.length; count++) arguments[count] = next();
  show_in_proc(layout, arguments[0], request);
  return arguments;
}

// The step is left unreaped until its group is killed, so that no other process can take that id.
int wait_for(pid_t step) {
  siginfo_t ending;
  int status;
  if (waitid(P_PID, step, &ending, WEXITED | WNOWAIT) != 0) _exit(0);
  kill(-step, SIGKILL);
  if (waitpid(step, &status, 0) != step) _exit(0);
  return status;
}

int serve(int, char**, char**) {
  int errno_before = errno;
  // No handler that a constructor has installed is to run in the server.
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  leave_environment();
  const prctl_mm_map layout = memory_layout();
  // From here on, any open file is taken for a constructor's.
  send_libraries();
  const pid_t server = getpid();
  Strings request;
  pollfd socket = {kSocket, POLLIN, 0};
  while (poll(&socket, 1, kIdleMilliseconds) > 0) {
    receive_all(&request.length, sizeof request.length);
    if (request.length > kRoom / sizeof(char*) - 1) break;
    receive_all(request.bytes, request.length);
    pid_t step = fork();
    if (step < 0) break;
    if (step == 0) {
      int count;
      char** arguments = become_step(request, server, layout, count);
      sigprocmask(SIG_SETMASK, &before, nullptr);
      errno = errno_before;
      return program_main(count, arguments, environ);
    }
    send_all(&step, sizeof step);
    int status = wait_for(step);
    send_all(&status, sizeof status);
  }
  // The program's destructors are for its steps.
  _exit(0);
}

}  // namespace

// cppcheck-suppress unusedFunction
extern "C" int __libc_start_main(Main main, int count, char** arguments, void (*init)(),
                                 void (*fini)(), void (*loader_fini)(), void* stack_end) {
  const char* parent = getenv(kMark);
  program_main = main;
  auto start = reinterpret_cast<decltype(&__libc_start_main)>(dlsym(RTLD_NEXT, "__libc_start_main"));
  return start(parent && atoi(parent) == getppid() ? serve : main, count, arguments, init, fini,
               loader_fini, stack_end);
}
