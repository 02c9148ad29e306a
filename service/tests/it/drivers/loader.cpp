// Stands in for the Vulkan loader, notes each submission in a file, and plants the fault that FAULT names.

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

namespace {

using Lookup = void *(*)(void *, const char *);
using Submit = int (*)(void *, uint32_t, const void *, void *);

struct ShaderInfo {
  int type;
  const void *next;
  uint32_t flags;
  size_t bytes;
  const uint32_t *words;
};
using CreateShader = int (*)(void *, const ShaderInfo *, const void *, void *);

constexpr int kDeviceLost = -4, kFatalSubmission = 30;
constexpr uint32_t kOpIAdd = 128, kOpISub = 130;

Lookup real_lookup;
Submit real_submit;
CreateShader real_create_shader;

bool planted(const std::string &fault) { return fault == std::getenv("FAULT"); }

int submit(void *queue, uint32_t count, const void *work, void *fence) {
  std::ofstream notes(std::getenv("SUBMISSIONS"), std::ios::app);
  notes << '.' << std::flush;
  return planted("lost") && notes.tellp() >= kFatalSubmission ? kDeviceLost : real_submit(queue, count, work, fence);
}

int create_shader(void *device, const ShaderInfo *info, const void *allocator, void *shader) {
  std::vector<uint32_t> words(info->words, info->words + info->bytes / 4);
  for (size_t at = 5; at < words.size() && planted("subtracts"); at += words[at] >> 16) {
    if ((words[at] & 0xFFFF) == kOpIAdd) words[at] += kOpISub - kOpIAdd;
  }
  const ShaderInfo changed{info->type, info->next, info->flags, info->bytes, words.data()};
  return real_create_shader(device, &changed, allocator, shader);
}

template <typename Function>
void *wrap(void *found, Function &real, Function own) {
  real = reinterpret_cast<Function>(found);
  return reinterpret_cast<void *>(own);
}

void *device_lookup(void *device, const char *name) {
  void *found = real_lookup(device, name);
  if (name == std::string("vkQueueSubmit")) return wrap(found, real_submit, submit);
  if (name == std::string("vkCreateShaderModule")) return wrap(found, real_create_shader, create_shader);
  return found;
}

}  // namespace

extern "C" void *vkGetInstanceProcAddr(void *instance, const char *name) {
  static void *const loader = dlopen(std::getenv("REAL_LOADER"), RTLD_NOW | RTLD_DEEPBIND);
  void *found = reinterpret_cast<Lookup>(dlsym(loader, "vkGetInstanceProcAddr"))(instance, name);
  return name == std::string("vkGetDeviceProcAddr") ? wrap(found, real_lookup, device_lookup) : found;
}
