// A step of the build: compiles rules.cc to BPF, and writes the source that program.h declares.
#include <linux/filter.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iostream>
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

scmp_filter_ctx NewFilter(uint32_t otherwise) {
  constexpr uint32_t kBinaryTree = 2;
  scmp_filter_ctx filter = seccomp_init(otherwise);
  Require(filter != nullptr &&
              seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) == 0 &&
              seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, kBinaryTree) == 0,
          "a new filter");
  return filter;
}

void Add(scmp_filter_ctx filter, uint32_t action, std::string_view calls,
         const std::vector<Condition>& conditions) {
  std::vector<scmp_arg_cmp> tests;
  tests.reserve(conditions.size());
  for (const auto& [argument, mask, value] : conditions) {
    tests.push_back(mask == 0 ? scmp_arg_cmp{argument, SCMP_CMP_GT, value, 0}
                              : scmp_arg_cmp{argument, SCMP_CMP_MASKED_EQ, mask, value});
  }
  std::istringstream names{std::string(calls)};
  for (std::string name; names >> name;) {
    const int call = seccomp_syscall_resolve_name(name.c_str());
    Require(call != __NR_SCMP_ERROR, name);
    if (call < 0) continue;  // Only other architectures have it.
    Require(seccomp_rule_add_exact_array(filter, action, call, tests.size(), tests.data()) == 0,
            name);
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

// libseccomp cannot say "allow, except". So the refusals are a program of their own, which goes on
// to the allowances wherever it would have allowed.
Program Compile() {
  scmp_filter_ctx refusals = NewFilter(SCMP_ACT_ALLOW);
  for (const Refusal& rule : Refusals()) {
    Add(refusals, SCMP_ACT_ERRNO(rule.error), rule.calls, rule.conditions);
  }
  scmp_filter_ctx allowances = NewFilter(SCMP_ACT_ERRNO(ENOSYS));
  for (const Allowance& rule : Allowances()) Add(allowances, SCMP_ACT_ALLOW, rule.calls, {});

  Program program = Export(refusals);
  for (size_t i = 0; i < program.size(); ++i) {
    if (program[i].code != (BPF_RET | BPF_K) || program[i].k != SCMP_ACT_ALLOW) continue;
    program[i] = {BPF_JMP | BPF_JA, 0, 0, static_cast<uint32_t>(program.size() - i - 1)};
  }
  const Program rest = Export(allowances);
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
