// The only source that includes CLI11, which is slow to compile.
#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <optional>
#include <string>

#include "base/text.h"
#include "cli/audit_command.h"
#include "cli/batch_command.h"
#include "cli/bench_command.h"
#include "cli/doctor_command.h"
#include "cli/exec_command.h"
#include "cli/failure_exit.h"
#include "cli/image_command.h"
#include "cli/mcp_command.h"
#include "cli/policy_command.h"
#include "cli/run_command.h"
#include "cli/scan_command.h"
#include "cli/selftest_command.h"
#include "cli/serve_command.h"
#include "cli/top_command.h"

namespace stockade {
namespace {

constexpr const char* kExitCodes =
    "Exits with the guest's code, or: 124 time-out, 125 Stockade's own failure or a usage\n"
    "error, 126 denied, 130 cancelled, 137 limit or killed.";

// Keeps "given but empty" apart from "not given": `--policy "$UNSET"` must not mean no policy.
void AddText(CLI::App& command, const char* name, const char* type,
             std::optional<std::string>& target, const char* help) {
  const auto store = [&target](const std::string& text) { target = text; };
  command.add_option_function<std::string>(name, store, help)->type_name(type);
}

void AddPath(CLI::App& command, const char* name, std::string& target, const char* help) {
  command.add_option(name, target, help)->type_name("")->required();
}

void AddSandboxOptions(CLI::App& command, SandboxOptions& options) {
  PolicyOverrides& overrides = options.overrides;
  AddText(command, "--policy", "FILE", options.policy, "The policy, in TOML or JSON");
  AddText(command, "--tier", "TIER", options.tier, "Use this tier only");
  AddText(command, "--tools", "FILE.py", options.tools, "Offer this file's functions as tools");
  command.add_option("--mount", overrides.mounts, "Show a host folder; read-only without :rw")
      ->type_name("HOST:GUEST[:rw]")
      ->allow_extra_args(false);
  command.add_option("--allow", overrides.allow, "Let the guest reach a host, or a preset's hosts")
      ->type_name("HOST[:PORT]")
      ->allow_extra_args(false);
  AddText(command, "--timeout", "TIME", overrides.timeout, "Time limit, such as 10s");
  AddText(command, "--memory", "SIZE", overrides.memory, "Memory limit, such as 256MiB");
  AddText(command, "--cpus", "N", overrides.cpus, "Share of a CPU, such as 0.5");
  AddText(command, "--audit", "FILE", overrides.audit, "Append to this audit log");
}

CLI::App* AddRun(CLI::App& app, RunOptions& options) {
  CLI::App& run = *app.add_subcommand("run", "Run code in a fresh sandbox");
  AddText(run, "FILE", "", options.file, "The program, or - for stdin");
  AddText(run, "-c,--code", "CODE", options.code, "The program itself");
  AddText(run, "-l,--language", "NAME", options.language,
          "python, javascript or shell; by default, as the suffix says");
  run.add_flag("--stdin", options.wait_for_stdin, "Always read standard input to its end first");
  AddText(run, "--displays", "FOLDER", options.displays,
          "Save plots and tables here, not in stockade-displays");
  AddSandboxOptions(run, options.sandbox);
  run.add_flag("--json", options.json, "Print the whole result as one line of JSON");
  run.footer(kExitCodes);
  return &run;
}

CLI::App* AddExec(CLI::App& app, ExecOptions& options) {
  CLI::App& exec = *app.add_subcommand("exec", "Run a Linux command in a fresh sandbox");
  exec.add_flag("--stdin", options.always_read_stdin, "Read a terminal even if output is piped");
  AddSandboxOptions(exec, options.sandbox);
  exec.add_flag("--json", options.json, "Print the whole result as one line of JSON");
  exec.footer(
      Concat("The command follows `--`, as in `stockade exec -- ls -l`. On a terminal it is\n"
             "interactive, with no time limit unless one is given; Ctrl-] three times ends it.\n\n",
             kExitCodes));
  exec.allow_extras();
  exec.final_callback([&exec, &options] {
    const std::vector<std::string> extra = exec.remaining();
    if (!extra.empty())
      throw CLI::ValidationError(
          Concat('"', extra[0], "\" is no option; the command follows `--`"));
    if (options.command.empty()) throw CLI::ValidationError("give a command after `--`");
  });
  return &exec;
}

CLI::App* AddBatch(CLI::App& app, BatchOptions& options) {
  CLI::App& batch = *app.add_subcommand("batch", "Run many programs, each in a fresh sandbox");
  AddPath(batch, "JOBS", options.path, "Lines of {\"id\", \"language\", \"code\"}, or - for stdin");
  AddText(batch, "-j,--jobs", "N", options.jobs, "How many run at once; by default one per CPU");
  AddText(batch, "-o,--out", "FILE", options.out, "Append results here; skip jobs that it has");
  AddSandboxOptions(batch, options.sandbox);
  AddText(batch, "--ray", "ADDRESS", options.ray, "Run on this Ray cluster; auto finds it");
  batch.add_flag("--json", options.json, "Print the summary as JSON");
  batch.footer(
      "A job may also have \"stdin\", \"inputs\" and \"timeout\". Exits with 0 if every job is "
      "ok,\n"
      "1 if one is not, 125 for Stockade's own failure or a usage error, 130 after Ctrl-C.");
  return &batch;
}

CLI::App* AddMcp(CLI::App& app, SandboxOptions& options, bool& json) {
  CLI::App& mcp = *app.add_subcommand("mcp", "Serve a sandbox to an MCP host, over stdio");
  AddSandboxOptions(mcp, options);
  mcp.add_flag("--json", json, "Print a failure to start as JSON");
  mcp.footer("Unless another is named, the audit log is $XDG_STATE_HOME/stockade/mcp.jsonl.");
  return &mcp;
}

CLI::App* AddServe(CLI::App& app, ServeOptions& options) {
  CLI::App& serve = *app.add_subcommand("serve", "Serve sandboxes over HTTP");
  AddText(serve, "--listen", "HOST:PORT", options.listen, "By default 127.0.0.1:8700");
  AddText(serve, "--tenants", "FILE", options.tenants, "Keys, each with a policy and quotas");
  AddText(serve, "--tls-cert", "FILE", options.certificate, "The certificate's chain, in PEM");
  AddText(serve, "--tls-key", "FILE", options.private_key, "Its private key, in PEM");
  serve.add_option("--host", options.hosts, "A name that clients use for this server")
      ->type_name("NAME")
      ->allow_extra_args(false);
  serve.add_option("--quota", options.quotas, "For each key, such as sandboxes=50 or idle=1h")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  AddText(serve, "-j,--jobs", "N", options.jobs,
          "Runs that compute at once; by default one per CPU");
  AddText(serve, "--drain", "TIME", options.drain, "How long work has to end after SIGTERM (30s)");
  AddSandboxOptions(serve, options.sandbox);
  serve.add_flag("--json", options.json, "Print the address and the key as JSON");
  serve.footer(
      "The key is STOCKADE_API_KEY, or else one is made and printed. Unless another is named,\n"
      "the audit log is under $XDG_STATE_HOME/stockade.");
  return &serve;
}

CLI::App* AddPolicyCheck(CLI::App& policy, PolicyCheckOptions& options) {
  CLI::App& check = *policy.add_subcommand("check", "Check and explain a policy");
  AddPath(check, "POLICY", options.path, "The policy file");
  check.add_flag("--json", options.json, "Print JSON");
  return &check;
}

CLI::App* AddPolicySuggest(CLI::App& policy, PolicySuggestOptions& options) {
  CLI::App& suggest = *policy.add_subcommand("suggest", "Propose rules for a log's denials");
  AddPath(suggest, "LOG", options.path, "The audit log");
  suggest.add_flag("--json", options.json, "Print JSON");
  return &suggest;
}

CLI::App* AddAuditVerify(CLI::App& audit, AuditVerifyOptions& options) {
  CLI::App& verify = *audit.add_subcommand("verify", "Check a log's hash chain; print its head");
  AddPath(verify, "LOG", options.path, "The audit log");
  AddText(verify, "--head", "HASH", options.head, "A head hash that was kept elsewhere");
  verify.add_flag("--json", options.json, "Print JSON");
  return &verify;
}

CLI::App* AddAuditShow(CLI::App& audit, AuditShowOptions& options) {
  CLI::App& show = *audit.add_subcommand("show", "Print a log as a timeline");
  AddPath(show, "LOG", options.path, "The audit log");
  show.add_flag("--json", options.json, "Print JSON");
  return &show;
}

CLI::App* AddDoctor(CLI::App& app, DoctorOptions& options) {
  CLI::App& doctor = *app.add_subcommand("doctor", "Try each tier; say what it enforces here");
  doctor.add_option("--tier", options.tiers, "Try only this tier; may be repeated")
      ->type_name("TIER")
      ->allow_extra_args(false);
  doctor.add_flag("--json", options.json, "Print JSON");
  doctor.footer(
      "Exits with 1 if a tier that --tier names runs no code; without it, if wasm or "
      "process does not.");
  return &doctor;
}

CLI::App* AddSelftest(CLI::App& app, SelftestOptions& options) {
  CLI::App& selftest = *app.add_subcommand("selftest", "Test a policy's boundaries on canaries");
  AddText(selftest, "--policy", "FILE", options.policy, "The policy to test");
  selftest.add_option("--tier", options.tiers, "Test this tier, not the policy's; may be repeated")
      ->type_name("TIER")
      ->allow_extra_args(false);
  selftest.add_flag("--json", options.json, "Print JSON");
  selftest.footer("Runs none of your tools, and dials none of your hosts. Exits with 1 on a fail.");
  return &selftest;
}

CLI::App* AddBench(CLI::App& app, BenchOptions& options) {
  CLI::App& bench = *app.add_subcommand("bench", "Compare the tiers' speed and memory here");
  bench.add_option("--tier", options.tiers, "Measure this tier; may be repeated")
      ->type_name("TIER")
      ->allow_extra_args(false);
  AddText(bench, "--policy", "FILE", options.policy, "Measure under this policy");
  AddText(bench, "--chart", "FILE.svg", options.chart, "Also draw the chart in this file");
  bench.add_flag("--json", options.json, "Print JSON");
  bench.footer("Exits with 1 if a tier that --tier names is unavailable, or if all are.");
  return &bench;
}

CLI::App* AddTop(CLI::App& app, TopOptions& options) {
  CLI::App& top = *app.add_subcommand("top", "Watch this user's live sandboxes, or kill one");
  top.add_flag("--once", options.once, "Print one table, as without a terminal");
  AddText(top, "--kill", "ID", options.kill, "Kill this sandbox; the start of its id will do");
  top.add_flag("--json", options.json, "Print one snapshot as JSON");
  top.footer("The arrow keys select a sandbox, k kills it after asking, and q quits.");
  return &top;
}

CLI::App* AddImage(CLI::App& app, ImageOptions& options) {
  CLI::App& image =
      *app.add_subcommand("image", "Prepare images and packages")->require_subcommand(1);
  CLI::App& build = *image.add_subcommand("build", "Unpack or install now, not at first use");
  build.add_option("PACKAGE", options.words, "Such as pandas, or 'numpy>=2'")->type_name("");
  AddText(build, "--image", "IMAGE", options.image, "A name to pull anew, an archive or a folder");
  AddText(build, "--policy", "FILE", options.policy, "Take this policy's image and packages");
  AddText(build, "--tier", "microvm", options.tier, "Make its kernel, initramfs and disks too");
  CLI::App& list = *image.add_subcommand("list", "List the images and sets of packages");
  CLI::App& remove = *image.add_subcommand("remove", "Remove some; running sandboxes keep theirs");
  remove.add_option("ID", options.words, "From `image list`; its start will do")->type_name("");
  remove.add_flag("--all", options.all, "Remove them all");
  for (CLI::App* command : {&build, &list, &remove}) {
    command->add_flag("--json", options.json, "Print JSON");
  }
  return &image;
}

CLI::App* AddScan(CLI::App& app, ScanOptions& options) {
  CLI::App& scan = *app.add_subcommand("scan", "Find where code runs a model's output unconfined");
  AddText(scan, "PATH", "", options.path, "A folder or a file; by default the current folder");
  scan.add_option("--exclude", options.excluded, "Skip this name or path; may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  AddText(scan, "--fail-on", "LEVEL", options.fail_on, "high (the default), medium, low or never");
  scan.add_flag("--all", options.all, "Also list low findings, such as constant commands");
  AddText(scan, "--sarif", "FILE", options.sarif, "Also write SARIF 2.1.0 to this file");
  scan.add_flag("--json", options.json, "Print JSON");
  scan.footer(
      "Reads Python files and notebooks, and runs none. Exits with 1 for a finding at the\n"
      "--fail-on level or above, or else with 2 if something could not be scanned.");
  return &scan;
}

// The innermost command that the arguments have named, and the words that name it.
std::pair<const CLI::App*, std::string> NamedCommand(const CLI::App& app) {
  const CLI::App* command = &app;
  std::string words = app.get_name();
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    words += Concat(' ', command->get_name());
  }
  return {command, words};
}

Failure UsageFailure(const CLI::App& app, std::string problem) {
  const auto [command, words] = NamedCommand(app);
  std::string choices;
  for (const CLI::App* choice : command->get_subcommands(nullptr)) {
    choices += Concat(choices.empty() ? "" : ", ", choice->get_name());
  }
  if (!choices.empty()) {
    const std::vector<std::string> unknown = command->remaining();
    problem = unknown.empty() ? "a command is needed" : Concat('"', unknown[0], "\" is no command");
    problem += Concat("; there are: ", choices);
  }
  return {ErrorCode::kInvalid, Concat(problem, " (see `", words, " --help`)")};
}

}  // namespace

int RunCommandLine(int argc, char** argv) {
  CLI::App app("Runs code that AI agents write, behind a wall and under a policy.", "stockade");
  app.get_formatter()->column_width(31);
  app.set_version_flag("--version", "stockade " STOCKADE_VERSION);
  app.require_subcommand(1);

  RunOptions run_options;
  ExecOptions exec_options;
  BatchOptions batch_options;
  PolicyCheckOptions check_options;
  PolicySuggestOptions suggest_options;
  AuditVerifyOptions verify_options;
  AuditShowOptions show_options;
  const CLI::App* run = AddRun(app, run_options);
  const CLI::App* exec = AddExec(app, exec_options);
  const CLI::App* batch = AddBatch(app, batch_options);
  SandboxOptions mcp_options;
  bool mcp_json = false;
  const CLI::App* mcp = AddMcp(app, mcp_options, mcp_json);
  ServeOptions serve_options;
  const CLI::App* serve = AddServe(app, serve_options);
  CLI::App& policy = *app.add_subcommand("policy", "Work with policies")->require_subcommand(1);
  const CLI::App* check = AddPolicyCheck(policy, check_options);
  const CLI::App* suggest = AddPolicySuggest(policy, suggest_options);
  CLI::App& audit = *app.add_subcommand("audit", "Work with audit logs")->require_subcommand(1);
  const CLI::App* verify = AddAuditVerify(audit, verify_options);
  const CLI::App* show = AddAuditShow(audit, show_options);
  ImageOptions image_options;
  const CLI::App* image = AddImage(app, image_options);
  DoctorOptions doctor_options;
  const CLI::App* doctor = AddDoctor(app, doctor_options);
  SelftestOptions selftest_options;
  const CLI::App* selftest = AddSelftest(app, selftest_options);
  BenchOptions bench_options;
  const CLI::App* bench = AddBench(app, bench_options);
  ScanOptions scan_options;
  const CLI::App* scan = AddScan(app, scan_options);
  TopOptions top_options;
  const CLI::App* top = AddTop(app, top_options);

  // The parser never sees the command of `exec`: it would split a word such as "[a,b]".
  char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
  if (dashes != argv + argc && std::string_view(argv[1]) == "exec") {
    exec_options.command.assign(dashes + 1, argv + argc);
    argc = static_cast<int>(dashes - argv);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    const bool json = std::find(argv, argv + argc, std::string_view("--json")) != argv + argc;
    return ReportFailure(UsageFailure(app, error.what()), json);
  }

  const auto finish = [](const Result<int>& code, bool json) {
    return code.ok() ? *code : ReportFailure(code.failure(), json);
  };
  if (doctor->parsed()) return finish(DoctorCommand(doctor_options), doctor_options.json);
  if (selftest->parsed()) return finish(SelftestCommand(selftest_options), selftest_options.json);
  if (bench->parsed()) return finish(BenchCommand(bench_options), bench_options.json);
  if (scan->parsed()) return finish(ScanCommand(scan_options, STOCKADE_VERSION), scan_options.json);
  if (top->parsed()) return finish(TopCommand(top_options), top_options.json);
  if (image->parsed()) {
    return finish(image->got_subcommand("build")  ? ImageBuildCommand(image_options)
                  : image->got_subcommand("list") ? ImageListCommand(image_options)
                                                  : ImageRemoveCommand(image_options),
                  image_options.json);
  }
  if (check->parsed()) return PolicyCheckCommand(check_options);
  if (suggest->parsed()) return PolicySuggestCommand(suggest_options);
  if (verify->parsed()) return AuditVerifyCommand(verify_options);
  if (show->parsed()) return AuditShowCommand(show_options);

  // The rest end their sandboxes in order, and log it, when their output cannot be written.
  (void)std::signal(SIGPIPE, SIG_IGN);
  if (run->parsed()) return finish(RunCommand(run_options), run_options.json);
  if (exec->parsed()) return finish(ExecCommand(exec_options), exec_options.json);
  if (mcp->parsed()) return finish(McpCommand(mcp_options), mcp_json);
  if (serve->parsed()) return finish(ServeCommand(serve_options), serve_options.json);
  return batch->parsed() ? finish(BatchCommand(batch_options), batch_options.json) : kFailureExit;
}

}  // namespace stockade
