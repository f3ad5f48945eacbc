// A step of the build: compiles rules.cc to BPF, and writes the source that program.h declares.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "jail/filter/rules.h"

namespace stockade::jail {
namespace {

using Program = std::vector<sock_filter>;

void Require(bool done, std::string_view what) {
  if (done) return;
  std::cerr << "cannot compile the seccomp filter (it needs libseccomp 2.5.3 or later): " << what
            << '\n';
  std::exit(1);
}

std::set<uint32_t> NumbersOf(std::string_view calls) {
  std::set<uint32_t> numbers;
  std::istringstream names{std::string(calls)};
  for (std::string name; names >> name;) {
    const int call = seccomp_syscall_resolve_name(name.c_str());
    Require(call != __NR_SCMP_ERROR, name);
    if (call >= 0) numbers.insert(call);  // Otherwise only other architectures have it.
  }
  return numbers;
}

void Add(scmp_filter_ctx filter, const Refusal& rule) {
  std::vector<scmp_arg_cmp> tests;
  tests.reserve(rule.conditions.size());
  for (const auto& [argument, mask, value] : rule.conditions) {
    tests.push_back(mask == 0 ? scmp_arg_cmp{argument, SCMP_CMP_GT, value, 0}
                              : scmp_arg_cmp{argument, SCMP_CMP_MASKED_EQ, mask, value});
  }
  for (const uint32_t call : NumbersOf(rule.calls)) {
    Require(seccomp_rule_add_exact_array(filter, SCMP_ACT_ERRNO(rule.error), call, tests.size(),
                                         tests.data()) == 0,
            rule.calls);
  }
}

Program Export(scmp_filter_ctx filter) {
  const int file = memfd_create("filter", MFD_CLOEXEC);
  Require(seccomp_export_bpf(filter, file) == 0, "the export");
  const off_t size = lseek(file, 0, SEEK_CUR);
  Program program(size / sizeof(sock_filter));
  Require(pread(file, program.data(), size, 0) == size, "the export");
  close(file);
  seccomp_release(filter);
  return program;
}

// Tests runs of numbers, in rising order. That is a third as long as testing each call, and the
// kernel compiles the program anew for every sandbox.
Program CompileAllowances() {
  std::set<uint32_t> calls;
  for (const Allowance& rule : Allowances()) calls.merge(NumbersOf(rule.calls));

  Program program = {{BPF_LD | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)}};
  std::vector<uint32_t> edges;  // The first number of a run, the first after it, and so on.
  for (const uint32_t call : calls) {
    if (!calls.contains(call - 1)) edges.push_back(call);
    if (!calls.contains(call + 1)) edges.push_back(call + 1);
  }
  Require(edges.size() < UINT8_MAX, "a jump is too long");
  for (size_t i = 0; i < edges.size(); ++i) {
    // Below an even edge lies a gap, and below an odd one a run.
    const auto to_verdict = static_cast<uint8_t>(edges.size() - i - 1 + i % 2);
    program.push_back({BPF_JMP | BPF_JGE, 0, to_verdict, edges[i]});
  }
  program.push_back({BPF_RET, 0, 0, SCMP_ACT_ERRNO(ENOSYS)});
  program.push_back({BPF_RET, 0, 0, SCMP_ACT_ALLOW});
  return program;
}

// The refusals come first, with the check of the architecture. Wherever they would have allowed,
// they go on to the allowances.
Program Compile() {
  scmp_filter_ctx refusals = seccomp_init(SCMP_ACT_ALLOW);
  Require(refusals != nullptr &&
              seccomp_attr_set(refusals, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) == 0,
          "a new filter");
  for (const Refusal& rule : Refusals()) Add(refusals, rule);

  Program program = Export(refusals);
  for (size_t i = 0; i < program.size(); ++i) {
    if (program[i].code != (BPF_RET | BPF_K) || program[i].k != SCMP_ACT_ALLOW) continue;
    program[i] = {BPF_JMP | BPF_JA, 0, 0, static_cast<uint32_t>(program.size() - i - 1)};
  }
  const Program rest = CompileAllowances();
  program.insert(program.end(), rest.begin(), rest.end());
  return program;
}

}  // namespace
}  // namespace stockade::jail

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::vector<sock_filter> program = stockade::jail::Compile();
  std::ofstream out(argv[1]);
  out << "#include \"jail/filter/program.h\"\n\nstatic sock_filter instructions[] = {\n";
  for (const auto& [code, yes, no, operand] : program) {
    out << "  {" << code << ", " << +yes << ", " << +no << ", " << operand << "U},\n";
  }
  out << "};\n\nsock_fprog stockade::jail::FilterProgram() { return {" << program.size()
      << ", instructions}; }\n";
  return out.flush() ? 0 : 1;
}
