#include "sandbox/needs.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <utility>
#include <vector>

#include "sandbox/tokens.h"

namespace stockade {
namespace {

constexpr size_t kMaxModules = 1000;
constexpr size_t kMaxName = 200;
constexpr size_t kMaxNesting = 100;  // Python's own limit.

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// The latest tokens, newest first.
class Window {
 public:
  const Token& Push(Token token) {
    std::shift_right(tokens_.begin(), tokens_.end(), 1);
    return tokens_[0] = token;
  }
  const Token& operator[](size_t age) const { return tokens_.at(age); }

 private:
  std::array<Token, 3> tokens_;
};

bool StartsProcessFromOs(std::string_view name) {
  return IsOneOf(name, {"system", "popen", "fork", "forkpty", "posix_spawn", "posix_spawnp"}) ||
         name.starts_with("execv") || name.starts_with("execl") || name.starts_with("spawn");
}

// Importing `socket` shows nothing: code that uses urllib wants it for `socket.timeout`.
bool UsesSockets(std::string_view name) {
  return IsOneOf(name, {"socket", "socketpair", "create_connection", "create_server", "getaddrinfo",
                        "gethostbyname"});
}

class PythonScanner {
 public:
  Needs Scan(std::string_view code) {
    Tokens tokens(code, Language::kPython);
    while (recent_.Push(tokens.Next()).type != Token::Type::kEnd) OnToken(recent_[0]);
    while (blocks_.size() > 1) CloseBlock();
    return std::move(blocks_[0].needs);
  }

 private:
  // The code as a whole, or a block that may turn out to guard its imports.
  struct Block {
    size_t column = 0;
    bool guards = false;
    Needs needs;
  };

  enum class Statement : uint8_t {
    kOther,
    kImport,
    kFrom,
    kFromOs,
    kFromSocket,
    kExcept,
    kWith,
    kIf
  };

  void OnToken(const Token& token) {
    const bool first_on_line =
        recent_[1].type == Token::Type::kNewline || recent_[1].type == Token::Type::kEnd;
    if (token.type == Token::Type::kNewline) return;
    if (first_on_line) OnLine(token);
    if (first_on_line || recent_[1].Is(";") || recent_[1].Is(":")) {
      OnStatement(token);
    } else {
      OnInsideStatement(token);
    }
    const bool called_with = token.type == Token::Type::kString && recent_[1].Is("(");
    if (called_with && (recent_[2].Is("__import__") || recent_[2].Is("import_module"))) {
      AddModule(token.text.substr(0, token.text.find('.')));
    }
    if (token.type != Token::Type::kWord) return;
    if (IsOneOf(token.text, {"ThreadPoolExecutor", "to_thread", "run_in_executor"})) {
      blocks_[0].needs.wish = token.text;
    }
    if (IsOneOf(token.text,
                {"ProcessPoolExecutor", "create_subprocess_exec", "create_subprocess_shell",
                 "open_connection", "start_server", "HTTPServer", "ThreadingHTTPServer"}) ||
        (recent_[2].Is("socket") && recent_[1].Is(".") && UsesSockets(token.text)) ||
        (recent_[2].Is("os") && recent_[1].Is(".") && StartsProcessFromOs(token.text))) {
      blocks_[0].needs.processes = token.text.substr(0, kMaxName);
    }
  }

  void OnLine(const Token& first) {
    column_ = first.column;
    while (blocks_.size() > 1 && blocks_.back().column >= column_) {
      if (first.Is("except") && blocks_.back().column == column_) return;
      CloseBlock();
    }
    if (first.Is("try")) OpenBlock(false);
  }

  void OnStatement(const Token& first) {
    statement_ = Statement::kOther;
    if (first.Is("import")) statement_ = Statement::kImport;
    if (first.Is("from")) statement_ = Statement::kFrom;
    if (first.Is("except")) statement_ = Statement::kExcept;
    if (first.Is("with")) statement_ = Statement::kWith;
    if (first.Is("if")) statement_ = Statement::kIf;
  }

  void OnInsideStatement(const Token& token) {
    const bool word = token.type == Token::Type::kWord;
    // `except Exception` is left out: models wrap whole programs in it, to print what went wrong.
    const bool import_error = token.Is("ImportError") || token.Is("ModuleNotFoundError");
    switch (statement_) {
      case Statement::kImport:
        if (word && (recent_[1].Is("import") || recent_[1].Is(","))) AddModule(token.text);
        break;
      case Statement::kFrom:
        if (word) AddModule(token.text);
        statement_ = token.Is("os") ? Statement::kFromOs : Statement::kOther;
        if (token.Is("socket")) statement_ = Statement::kFromSocket;
        break;
      case Statement::kFromOs:
        if (word && StartsProcessFromOs(token.text)) {
          blocks_[0].needs.processes = token.text.substr(0, kMaxName);
        }
        break;
      case Statement::kFromSocket:
        if (token.Is("*") || (word && UsesSockets(token.text)))
          blocks_[0].needs.processes = "socket";
        break;
      case Statement::kExcept:
        if (blocks_.size() > 1 && (import_error || (token.Is(":") && recent_[1].Is("except")))) {
          // What the handler itself imports is still needed: it is the fallback.
          if (blocks_.back().column == column_) blocks_.back().needs = {};
        }
        break;
      case Statement::kWith:
        if (import_error) OpenBlock(true);
        break;
      case Statement::kIf:
        if (token.Is("TYPE_CHECKING") && !recent_[1].Is("not")) OpenBlock(true);
        break;
      case Statement::kOther:
        break;
    }
  }

  void AddModule(std::string_view name) {
    Needs& needs = blocks_.back().needs;
    if (IsOneOf(name, {"threading", "_thread"})) {
      needs.wish = name;
    } else if (IsOneOf(name, {"subprocess", "multiprocessing", "pty", "socketserver", "ftplib",
                              "imaplib", "poplib", "smtplib"})) {
      needs.processes = name;
    } else if (!name.empty() && name.size() <= kMaxName && modules_ < kMaxModules) {
      modules_ += needs.python_modules.emplace(name).second ? 1 : 0;
    }
  }

  void OpenBlock(bool guards) {
    if (blocks_.size() <= kMaxNesting) blocks_.push_back({column_, guards});
  }

  void CloseBlock() {
    Block block = std::move(blocks_.back());
    blocks_.pop_back();
    if (block.guards) return;
    Needs& outer = blocks_.back().needs;
    outer.python_modules.merge(block.needs.python_modules);
    if (outer.processes.empty()) outer.processes = block.needs.processes;
    if (outer.wish.empty()) outer.wish = block.needs.wish;
  }

  Window recent_;
  std::vector<Block> blocks_{1};
  Statement statement_ = Statement::kOther;
  size_t column_ = 0;
  size_t modules_ = 0;
};

// What guests/javascript/runtime/builtins.js lacks.
bool IsOnlyInNode(std::string_view name) {
  return IsOneOf(name, {"path/posix", "path/win32", "util/types"}) ||
         IsOneOf(name.substr(0, name.find('/')), {"async_hooks",
                                                  "child_process",
                                                  "cluster",
                                                  "constants",
                                                  "dgram",
                                                  "diagnostics_channel",
                                                  "dns",
                                                  "domain",
                                                  "http",
                                                  "http2",
                                                  "https",
                                                  "inspector",
                                                  "net",
                                                  "punycode",
                                                  "querystring",
                                                  "repl",
                                                  "sqlite",
                                                  "stream",
                                                  "string_decoder",
                                                  "test",
                                                  "tls",
                                                  "tty",
                                                  "v8",
                                                  "vm",
                                                  "wasi",
                                                  "worker_threads",
                                                  "zlib"});
}

Needs ScanJavaScript(std::string_view code) {
  Needs needs{Language::kJavaScript};
  Tokens tokens(code, Language::kJavaScript);
  size_t depth_in_try = 0;
  for (Window recent; recent.Push(tokens.Next()).type != Token::Type::kEnd;) {
    if (recent[0].Is("{") && (depth_in_try > 0 || recent[1].Is("try"))) ++depth_in_try;
    if (recent[0].Is("}") && depth_in_try > 0) --depth_in_try;
    const bool called = recent[1].Is("(") && (recent[2].Is("require") || recent[2].Is("import"));
    if (depth_in_try > 0 || recent[0].type != Token::Type::kString) continue;
    if (!called && !recent[1].Is("from") && !recent[1].Is("import")) continue;
    std::string_view module = recent[0].text;
    if (module.starts_with("node:")) module.remove_prefix(5);
    if (module == "os") needs.wish = module;
    if (IsOnlyInNode(module)) needs.node = module.substr(0, module.find('/'));
  }
  return needs;
}

}  // namespace

Needs ScanNeeds(std::string_view code, Language language) {
  if (language == Language::kShell) return {language, "shell"};
  const std::string text = UnwrapCode(code, language);
  return language == Language::kPython ? PythonScanner().Scan(text) : ScanJavaScript(text);
}

}  // namespace stockade
