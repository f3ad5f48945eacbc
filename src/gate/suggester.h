// Turns logged denials into the narrowest rules that would have allowed them. A guest chose the
// log's text, so nothing from it is proposed before it has been parsed into a checked type.
#ifndef STOCKADE_GATE_SUGGESTER_H_
#define STOCKADE_GATE_SUGGESTER_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json.h"
#include "policy/number.h"

namespace stockade {

// Each line is safe for a terminal, and for a comment.
struct Suggestion {
  int64_t denials = 0;
  Json policy;                        // A document that Policy::Parse accepts.
  std::vector<std::string> internal;  // Hosts that were held back.
  std::vector<std::string> notes;     // How to merge the rules, and what was not proposed.
};

class Suggester {
 public:
  // Takes every record of a log, in order.
  void Add(const Json& record);
  Suggestion Finish() const;

 private:
  struct Budget {
    std::map<std::string, Number> excess;  // By sandbox.
    Number needed;
  };
  using Budgets = std::map<std::string, Budget>;  // By key.

  struct ToolNeeds {
    int64_t calls = 0;
    std::map<std::string, Json::Array> values;  // By argument.
    std::map<std::string, int64_t> given;       // In how many calls it had such a value.
    Budgets budgets;
    Budgets totals;
  };
  struct HostNeeds {
    std::set<std::pair<std::string, std::string>> requests;  // Methods and paths.
    Budgets budgets;
  };
  struct DatabaseNeeds {
    std::set<std::string> functions;
    Budgets budgets;
  };

  // Each says whether it could use the denial.
  bool AddTool(const Json& denial);
  static bool AddArgument(const Json& value, const std::string& name, ToolNeeds& needs);
  bool AddNetwork(const Json& denial);
  bool AddHost(const Json& denial);
  bool AddDatabase(const Json& denial);
  bool AddFile(const Json& denial);
  bool Raise(const Json& denial, const Json& amount, Budgets& budgets, const std::string& key);
  void Merge(const Json& denial, std::string_view how);

  Json Tools() const;
  Json Network() const;
  Json Databases() const;
  static void WriteBudgets(const Budgets& budgets, Json& table);

  int64_t denials_ = 0;
  int64_t passed_over_ = 0;
  std::map<std::string, ToolNeeds> tools_;
  std::set<std::string> hosts_;
  std::map<std::string, HostNeeds> rules_;
  Budgets network_;
  std::map<std::string, DatabaseNeeds> databases_;
  std::set<std::string> folders_;
  std::set<std::string> internal_;
  std::set<std::string> merges_;
  std::set<std::string> unused_;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_SUGGESTER_H_
