// Shows tools to a model as Python or TypeScript declarations, or as shell commands.
#ifndef STOCKADE_GATE_SIGNATURES_H_
#define STOCKADE_GATE_SIGNATURES_H_

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gate/guest_names.h"
#include "gate/tool.h"

namespace stockade {

// Quoted, if a shell would not take it as one plain word.
std::string ShellWord(std::string_view text);

// With the types that they use. `language` is "python", "javascript" or "shell".
std::string DeclareTools(const std::vector<const Tool*>& tools, std::string_view language);

class SignatureWriter {
 public:
  explicit SignatureWriter(GuestSyntax syntax) : syntax_(syntax) {}

  // The declaration, documented with the tool's description, its arguments' and its rules.
  std::string Declare(const Tool& tool);
  // The same for the `tool` command. The types are those of the syntax.
  std::string DeclareCommand(const Tool& tool);
  // The named types that the declarations so far use.
  const std::string& types() const { return types_; }

 private:
  bool python() const { return syntax_ == GuestSyntax::kPython; }

  // `hint` names an object that has no title.
  std::string TypeOf(const SchemaNode& node, std::string_view hint);
  std::vector<std::string> AlternativesOf(const SchemaNode& node, std::string_view hint);
  std::string BasicType(const SchemaNode& node, std::string_view type, std::string_view hint);
  std::string ListType(const SchemaNode& node, std::string_view type, std::string_view hint);
  std::string ObjectType(const SchemaNode& node, std::string_view hint);
  std::string FieldLine(const SchemaNode& owner, const std::string& name, const SchemaNode& field);
  std::string FreshName(const std::string& base);
  std::string Literal(const Json& value) const;
  std::string PythonParameters(const Tool& tool);
  std::string JavaScriptParameters(const Tool& tool);

  GuestSyntax syntax_;
  std::string types_;
  std::map<const SchemaNode*, std::string> known_;
  // The nodes being written. One that turns out to contain itself gets its name early.
  std::map<const SchemaNode*, std::string> open_;
  std::map<std::string, std::string> name_by_definition_;
  std::set<std::string> names_;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_SIGNATURES_H_
