// Copies a module from argv[1] to argv[2]. It has three old bugs, and the faults that FAULTS names.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include <vector>

namespace {

enum Op {
  kCapability = 17,
  kDecorate = 71,
  kMemberDecorate = 72,
  kIAdd = 128,
  kISub = 130,
  kUDiv = 134,
  kSelect = 169,
  kShiftRightLogical = 194,
  kShiftLeftLogical = 196,
  kBitCount = 205,
  kSwitch = 251,
};
constexpr uint32_t kInt64 = 11, kSpecId = 1, kCoherent = 23;

bool has(const char* fault) {
  const char* faults = getenv("FAULTS");
  return faults && strstr(faults, fault);
}

bool by_chance() {
  unsigned char byte = 0;
  return getrandom(&byte, 1, 0) == 1 && byte % 2;
}

void set_opcode(uint32_t& first_word, Op op) { first_word = (first_word & 0xffff0000) | op; }

[[noreturn]] void fail_assertion(const char* condition) {
  fprintf(stderr, "tool: tool.cpp:1: void copy(): Assertion `%s' failed.\n", condition);
  abort();
}

// Changes an instruction in place, and says whether it is kept.
bool copy(uint32_t* words) {
  uint32_t op = words[0] & 0xffff;
  if (op == kBitCount && !has("mended")) fail_assertion("has_popcount");
  if (op == kShiftLeftLogical) set_opcode(words[0], kShiftRightLogical);
  if (op == kMemberDecorate && words[3] == kCoherent) return false;

  if (op == kSelect && has("crash")) fail_assertion("condition != nullptr");
  if (op == kISub && has("wrong-result")) set_opcode(words[0], kIAdd);
  if (op == kCapability && words[1] == kInt64 && has("invalid-output")) return false;
  if (op == kDecorate && words[2] == kSpecId && has("changed")) return false;
  if (op == kSwitch && has("rejects-valid")) {
    fputs("error: OpSwitch is not supported\n", stderr);
    exit(1);
  }
  if (op == kSwitch && has("new-switches")) fail_assertion("cases.empty()");
  if (op == kUDiv && has("flaky") && by_chance()) fail_assertion("is_lucky");
  return true;
}

}  // namespace

int main(int count, char** arguments) {
  FILE* in = count == 3 ? fopen(arguments[1], "rb") : nullptr;
  if (!in) return 2;
  std::vector<uint32_t> words;
  for (uint32_t word; fread(&word, sizeof word, 1, in) == 1;) words.push_back(word);
  fclose(in);
  std::vector<uint32_t> output(words.begin(), words.begin() + 5);
  for (size_t at = 5; at < words.size(); at += words[at] >> 16) {
    if (copy(&words[at])) output.insert(output.end(), &words[at], &words[at] + (words[at] >> 16));
  }
  FILE* out = fopen(arguments[2], "wb");
  if (!out) return 2;
  fwrite(output.data(), sizeof output[0], output.size(), out);
  return fclose(out);
}
