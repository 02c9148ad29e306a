// Copies a module from argv[1] to argv[2]. On one that names something `boom` it prints all that it can
// see of how it was started, and fails. Macros choose what its constructor does besides counting.

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <initializer_list>

namespace {

char** early_arguments;

__attribute__((constructor)) void start(int, char** arguments) {
  early_arguments = arguments;
  FILE* starts = fopen(getenv("STARTS"), "a");
  fputs("started\n", starts);
#ifndef KEEPS_A_FILE
  fclose(starts);
#endif
  fputs("warning: from a constructor\n", stderr);
  signal(SIGUSR1, SIG_IGN);
#ifdef STARTS_A_THREAD
  pthread_t thread;
  pthread_create(&thread, nullptr, [](void*) -> void* { return pause(), nullptr; }, nullptr);
#endif
}

void show_file(const char* path, const char* wanted) {
  FILE* file = fopen(path, "r");
  char* line = nullptr;
  size_t room = 0;
  while (getdelim(&line, &room, wanted ? '\n' : '\0', file) > 0) {
    if (!wanted || strncmp(line, wanted, strlen(wanted)) == 0) fprintf(stderr, "%s: %s\n", path, line);
  }
  fclose(file);
}

void show_start(int count, char** arguments) {
  char folder[4096];
  for (int index = 0; index <= count; index++) fprintf(stderr, "[%s]\n", index < count ? arguments[index] : arguments[index] ? "more" : "end");
  for (char** variable = environ; *variable; variable++) fprintf(stderr, "env %s\n", *variable);
  fprintf(stderr, "in %s, leads its group: %d, reads: %d\n", getcwd(folder, sizeof folder),
          getpgrp() == getpid(), getchar());
  for (int file = 0; file < 64; file++) {
    struct stat facts;
    if (fstat(file, &facts) == 0) fprintf(stderr, "file %d is of type %o\n", file, facts.st_mode & S_IFMT);
  }
  show_file("/proc/self/cmdline", nullptr);
  show_file("/proc/self/limits", "Max");
  for (const char* field : {"SigBlk", "SigIgn", "SigCgt", "Umask", "Name"}) {
    show_file("/proc/self/status", field);
  }
}

}  // namespace

int main(int count, char** arguments) {
#ifdef READS_ARGUMENTS_EARLY
  arguments = early_arguments;
  if (!arguments[1]) return 2;
#endif
  static char bytes[1 << 20];
  FILE* in = fopen(arguments[1], "rb");
  size_t length = fread(bytes, 1, sizeof bytes, in);
  fclose(in);
  auto names = [&](const char* name) { return memmem(bytes, length, name, strlen(name)) != nullptr; };
  if (names("boom")) return show_start(count, arguments), 1;
  if (names("fault")) raise(SIGSEGV);
  if (names("shot")) kill(getpid(), SIGSEGV);
  while (names("flood")) fwrite(bytes, 1, sizeof bytes, stdout);
  static char hoard[200 << 20];
  if (names("greed")) memset(hoard, 1, sizeof hoard);
  if (names("greed") || names("sleep")) {
    if (fork() > 0) fclose(fopen("asleep", "w"));
    sleep(600);
  }
#ifdef REFUSES_SUMS
  if (names("sum")) return 1;
#endif
  FILE* out = fopen(arguments[2], "wb");
  fwrite(bytes, 1, length, out);
  return fclose(out);
}
