// Stockade's C++ API. It mirrors the Python SDK; docs/cpp.md is its manual.
//
// What guest code does never throws: it is reported in a RunResult. A Sandbox may be used from
// several threads, and its runs take turns.
#ifndef STOCKADE_STOCKADE_H_
#define STOCKADE_STOCKADE_H_

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#define STOCKADE_API __attribute__((visibility("default")))

namespace stockade {
inline namespace v1 {

class STOCKADE_API StockadeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The policy is wrong, or does not fit the tools.
class STOCKADE_API PolicyError : public StockadeError {
 public:
  using StockadeError::StockadeError;
};

// The message names the remedy.
class STOCKADE_API TierUnavailable : public StockadeError {
 public:
  using StockadeError::StockadeError;
};

// What crosses the wall. A guest's value that has no type here, such as a set, a date or an integer
// beyond 64 bits, is an Object with the members "$type" and "value", and crosses back exactly.
class STOCKADE_API Value {
 public:
  using Bytes = std::vector<std::byte>;
  using Array = std::vector<Value>;
  using Object = std::vector<std::pair<std::string, Value>>;
  using Variant =
      std::variant<std::nullptr_t, bool, int64_t, double, std::string, Bytes, Array, Object>;

  Value();
  Value(std::nullptr_t);
  Value(double number);
  Value(const char* text);  // Text must be UTF-8.
  Value(std::string_view text);
  Value(std::string text);
  Value(Bytes bytes);
  Value(Array items);
  Value(Object members);
  template <std::integral Integer>
  Value(Integer number) {
    if constexpr (std::same_as<Integer, bool>) {
      variant_ = number;
    } else if (std::in_range<int64_t>(+number)) {
      variant_ = static_cast<int64_t>(number);
    } else {
      *this = Object{{"$type", "int"}, {"value", std::to_string(number)}};
    }
  }

  // Reads and writes the JSON form that `stockade run --json` prints.
  static Value parse(std::string_view json);
  std::string to_json() const;

  // Each throws StockadeError if the value has another type. as_double takes an integer too.
  bool as_bool() const;
  int64_t as_int() const;
  double as_double() const;
  const std::string& as_string() const;
  const Bytes& as_bytes() const;
  const Array& as_array() const;
  const Object& as_object() const;
  const Variant& variant() const { return variant_; }
  bool is_null() const { return variant_.index() == 0; }

  // An object's member, or a null value if it has none of that name.
  const Value& operator[](std::string_view name) const;

  bool operator==(const Value& other) const;

 private:
  Variant variant_;
};

// A policy that has been checked, for any number of sandboxes.
class STOCKADE_API Policy {
 public:
  // The default limits, no host files, and the tools that are passed in.
  Policy() = default;
  // An object of the TOML's shape. Its paths start at the current folder.
  explicit Policy(const Value& document);
  static Policy load(const std::filesystem::path& path);

 private:
  friend class Sandbox;
  std::string source_ = "null";
};

struct Tool {
  std::string name;
  std::string description = {};
  // A JSON Schema of the arguments. The order of its properties is that of positional arguments.
  Value schema = Value::Object{{"type", "object"}};
  // Gets the checked arguments by name. Calls run concurrently, each on a thread of its own. An
  // exception reaches the guest as a ToolError with its message.
  std::function<Value(const Value& arguments)> function = {};
};

struct ApprovalRequest {
  std::string tool;
  Value arguments;
};

struct SandboxOptions {
  std::vector<Tool> tools = {};
  std::optional<std::string> tier = {};
  // Runs on a thread of its own. Without it, or if it throws, a call that needs approval is denied.
  std::function<bool(const ApprovalRequest& call)> approve = {};
};

struct RunOptions {
  Value::Object inputs = {};  // They become variables.
  std::string stdin_bytes = {};
  std::optional<std::chrono::duration<double>> timeout = {};
  // Gets "stdout" or "stderr" and raw bytes, on the thread that called run. If it throws, the run
  // is cancelled and the exception passes on.
  std::function<void(std::string_view stream, std::string_view bytes)> on_output = {};
};

struct STOCKADE_API RunResult {
  struct Error {
    std::string type;
    std::string message;
    std::string traceback;
  };
  struct Denial {
    std::string kind;
    std::string target;
    std::string rule;
    std::string message;
  };
  struct ToolCall {
    std::string tool;
    Value arguments;
    std::string outcome;  // "ok", "error", "denied" or "unknown".
  };
  // A rich output, such as a plot.
  struct Display {
    std::string mime;
    std::string data;  // Raw bytes.
  };
  // One measurement: docs/monitor.md lists them.
  struct Figure {
    int64_t value = 0;
    std::string source;
    bool complete = false;
    bool trusted = false;
  };
  struct Usage {
    double wall_ms = 0;
    double cpu_ms = 0;
    int64_t peak_memory_bytes = 0;
    int64_t syscalls = 0;
    std::map<std::string, Figure> figures;
  };

  bool ok() const { return status == "ok"; }

  // "ok", "error", "denied", "timeout", "limit", "killed" or "cancelled".
  std::string status;
  Value value;
  // Not `stdout` and `stderr`, which are macros.
  std::string stdout_bytes;
  std::string stderr_bytes;
  int64_t dropped_bytes = 0;
  int exit_code = 0;
  std::optional<Error> error;
  std::vector<Denial> denials;
  std::vector<ToolCall> tool_calls;
  std::vector<std::string> files;
  std::vector<Display> displays;
  std::string tier;
  Usage usage;
  bool state_lost = false;
  // The variables that could not come along, if the sandbox moved to another tier.
  std::vector<std::string> left_behind;
};

namespace detail {
class Session;
}  // namespace detail

// A sandbox's files. Relative paths start at /workspace. A failure throws std::system_error.
class STOCKADE_API Files {
 public:
  std::string read(std::string_view path) const;
  // Makes the folders above `path`.
  void write(std::string_view path, std::string_view bytes) const;
  std::vector<std::string> list(std::string_view path = ".") const;
  // A file, or a folder with all that is in it.
  void remove(std::string_view path) const;
  // Each streams a file or a folder. Links are not followed below the starting point.
  void upload(const std::filesystem::path& host, std::string_view path) const;
  void download(std::string_view path, const std::filesystem::path& host) const;

 private:
  friend class Sandbox;
  explicit Files(std::shared_ptr<detail::Session> session) : session_(std::move(session)) {}
  std::shared_ptr<detail::Session> session_;
};

class STOCKADE_API Sandbox {
 public:
  explicit Sandbox(const Policy& policy = {}, SandboxOptions options = {});
  Sandbox(Sandbox&& other) noexcept = default;
  Sandbox& operator=(Sandbox&& other) noexcept;
  ~Sandbox();

  // Variables and files last from run to run.
  RunResult run(std::string_view code, std::string_view language = "python",
                const RunOptions& options = {});
  Files files() const;
  // An independent copy of the variables and files, with the same tools. Budgets are shared.
  Sandbox fork();

  // Ends the current run and those that wait.
  void cancel();
  // Clears variables and files, never budgets.
  void reset();
  // Waits for tools that are still running, so that none outlives what it refers to. The
  // destructor does the same.
  void close();

  // Text for a model: the tools' signatures, their rules and the limits.
  std::string prompt(std::string_view language = "python") const;
  Value budgets() const;
  Value events() const;

 private:
  explicit Sandbox(detail::Session& parent);
  detail::Session& session() const;
  std::shared_ptr<detail::Session> session_;
};

}  // namespace v1
}  // namespace stockade

#endif  // STOCKADE_STOCKADE_H_
