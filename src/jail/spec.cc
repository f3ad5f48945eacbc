#include "jail/spec.h"

#include <charconv>
#include <utility>

// Fields end with a NUL. JSON would not do, as paths need not be UTF-8.
namespace stockade::jail {
namespace {

class Writer {
 public:
  void operator()(const std::string& field) {
    text_.append(field, 0, field.find('\0')).push_back('\0');
  }
  void operator()(const std::vector<std::string>& fields) {
    (*this)(fields.size());
    for (const std::string& field : fields) (*this)(field);
  }
  void operator()(double field) { (*this)(std::to_string(field)); }
  template <typename Number>
  void operator()(Number field) {
    (*this)(std::to_string(static_cast<uint64_t>(field)));
  }
  std::string Take() { return std::move(text_); }

 private:
  std::string text_;
};

class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  void operator()(std::string& field) { field = Next(); }
  void operator()(std::vector<std::string>& fields) {
    for (const auto count = NextNumber<uint64_t>(); ok_ && fields.size() < count;) {
      fields.emplace_back(Next());
    }
  }
  void operator()(double& field) { field = NextNumber<double>(); }
  template <typename Number>
  void operator()(Number& field) {
    field = static_cast<Number>(NextNumber<uint64_t>());
  }
  bool ok() const { return ok_; }
  bool done() const { return rest_.empty(); }

 private:
  std::string_view Next() {
    const size_t end = rest_.find('\0');
    ok_ = ok_ && end != std::string_view::npos;
    const std::string_view field = rest_.substr(0, end);
    rest_.remove_prefix(ok_ ? end + 1 : rest_.size());
    return field;
  }

  template <typename Number>
  Number NextNumber() {
    const std::string_view field = Next();
    Number number{};
    ok_ = std::from_chars(field.begin(), field.end(), number).ec == std::errc() && ok_;
    return number;
  }

  std::string_view rest_;
  bool ok_ = true;
};

template <typename Visitor, typename... Fields>
void Visit(Visitor& visitor, Fields&... fields) {
  (visitor(fields), ...);
}

void VisitHead(auto& visitor, auto& spec) {
  Visit(visitor, spec.program, spec.cgroup.unified, spec.cgroup.memory, spec.cgroup.pids,
        spec.cgroup.cpu, spec.cgroup.cpu_usage, spec.memory, spec.tasks, spec.cpus, spec.disk,
        spec.turn, spec.redirect_port, spec.arguments, spec.variables, spec.runtime, spec.patient,
        spec.counting);
}

void VisitStep(auto& visitor, auto& step) {
  Visit(visitor, step.kind, step.guest, step.source, step.write);
}

}  // namespace

std::string Spec::Dump() const {
  Writer writer;
  VisitHead(writer, *this);
  writer(steps.size());
  for (const Step& step : steps) VisitStep(writer, step);
  return writer.Take();
}

Result<Spec> Spec::Parse(std::string_view text) {
  Reader reader(text);
  Spec spec;
  VisitHead(reader, spec);
  size_t count = 0;
  reader(count);
  while (reader.ok() && spec.steps.size() < count) VisitStep(reader, spec.steps.emplace_back());
  if (reader.ok() && reader.done()) return spec;
  return Failure{ErrorCode::kInternal, "the jail cannot read its spec: install Stockade again"};
}

}  // namespace stockade::jail
