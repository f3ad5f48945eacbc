#include "server/e2b/contexts.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "serve/guest_files.h"
#include "serve/guest_run.h"
#include "server/assets.h"
#include "server/e2b/box.h"
#include "wire/mount_points.h"

namespace stockade::server::e2b {
namespace {

constexpr size_t kMaxContexts = 256;

// A language's usual context has this as its id too.
std::string NameIn(Language language) {
  return std::string(language == Language::kShell ? "bash" : NameOf(language));
}

Json Describe(const std::string& id, Language language, const std::string& folder) {
  return Json::Object{{"id", id}, {"language", NameIn(language)}, {"cwd", folder}};
}

}  // namespace

Contexts::Contexts(Site& site, Lease& lease)
    : admission_(site.admission),
      tenant_(lease.tenant()),
      sandbox_(lease.sandbox()),
      turns_(site.loop) {
  for (const Language language : {Language::kPython, Language::kJavaScript, Language::kShell}) {
    if (sandbox_.CheckRuns(language).ok())
      contexts_.push_back({NameIn(language), language, std::string(kWorkspaceFolder)});
  }
}

Task<Result<std::unique_ptr<Ticket>>> Contexts::Admit() {
  return admission_.Await(tenant_, [this] { return sandbox_.AwaitsOwner(); });
}

Task<Result<Json>> Contexts::Create(Language language, GuestPath folder) {
  if (language == Language::kShell) co_return Unsupported("a second context for bash");
  const auto turn = co_await turns_.Enter();
  if (contexts_.size() >= kMaxContexts)
    co_return Failure{ErrorCode::kInvalid, "this sandbox has too many contexts"};
  STOCKADE_CO_TRY(const auto ticket, co_await Admit());
  const Result<FileStat> found = co_await StatGuestPath(sandbox_, folder);
  if (!found.ok()) STOCKADE_CO_CHECK(co_await MakeGuestFolder(sandbox_, folder));
  ++slots_;
  const Context context{Concat("context-", slots_), language, folder.text(), slots_};
  const Json no_variables = Json::Object();
  STOCKADE_CO_CHECK(co_await Enter(context, no_variables));
  contexts_.push_back(context);
  co_return Describe(context.id, language, context.folder);
}

Json Contexts::List() const {
  Json::Array listed;
  for (const Context& context : contexts_)
    listed.push_back(Describe(context.id, context.language, context.folder));
  return listed;
}

Result<Contexts::Context*> Contexts::Find(const std::string& id) {
  const auto found = std::ranges::find(contexts_, id, &Context::id);
  if (found != contexts_.end()) return &*found;
  return Failure{ErrorCode::kNotFound, Concat("there is no context ", Quoted(id))};
}

Task<Status> Contexts::Restart(std::string id) {
  const auto turn = co_await turns_.Enter();
  STOCKADE_CO_TRY(Context * context, Find(id));
  if (context->language == Language::kShell) co_return Unsupported("restarting bash's context");
  STOCKADE_CO_TRY(const auto ticket, co_await Admit());
  const Context fresh{id, context->language, context->folder, ++slots_};
  const Json no_variables = Json::Object();
  STOCKADE_CO_CHECK(co_await Enter(fresh, no_variables));
  *context = fresh;
  co_return Status();
}

Task<Status> Contexts::Remove(std::string id) {
  STOCKADE_CO_TRY(const Context* context, Find(id));
  if (id == NameIn(context->language)) co_return co_await Restart(id);
  const auto turn = co_await turns_.Enter();
  std::erase_if(contexts_, [&id](const Context& one) { return one.id == id; });
  co_return Status();
}

Task<Status> Contexts::Enter(Context context, Json variables) {
  if (context.language == Language::kShell) {
    if (variables.object()->empty()) co_return Status();
    co_return Unsupported("envs for bash in run_code: use commands.run");
  }
  Json::Array live;
  for (const Context& other : contexts_) live.emplace_back(other.slot);
  Json wanted = Json::Object{
      {"slot", context.slot}, {"folder", context.folder}, {"variables", variables}, {"live", live}};
  if (entered_[context.language] == wanted) co_return Status();
  entered_.erase(context.language);
  RunRequest request{
      .language = context.language,
      .code =
          std::string(Asset(context.language == Language::kPython ? "contexts.py" : "contexts.js")),
      .inputs = Json(Json::Object{{"_wanted_context", wanted}}).Dump()};
  auto running = RunIn(sandbox_, std::move(request));
  STOCKADE_CO_TRY(const RunReport report, co_await running);
  if (report.error) {
    co_return Failure{ErrorCode::kInvalid,
                      Concat("cannot enter the context: ", Abbreviate(report.error->message, 500))};
  }
  entered_[context.language] = std::move(wanted);
  co_return Status();
}

Task<Result<Execution>> Contexts::Run(std::string id, Json variables, RunRequest request,
                                      std::function<void(int64_t)> on_start) {
  const auto turn = co_await turns_.Enter();
  if (id.empty()) {
    STOCKADE_CO_CHECK(sandbox_.CheckRuns(request.language));
    id = NameIn(request.language);
  }
  STOCKADE_CO_TRY(Context * found, Find(id));
  Context& context = *found;
  request.language = context.language;
  STOCKADE_CO_TRY(const auto ticket, co_await Admit());
  STOCKADE_CO_CHECK(co_await Enter(context, std::move(variables)));
  on_start(++context.runs);
  // If this task is cancelled, nobody learns whether the interpreter has survived.
  Json entered = std::exchange(entered_[context.language], {});
  auto running = RunIn(sandbox_, std::move(request));
  STOCKADE_CO_TRY(RunReport report, co_await running);
  if (report.state_lost) {
    entered_.clear();
  } else {
    entered_[context.language] = std::move(entered);
  }
  co_return Execution{std::move(report), context.language};
}

}  // namespace stockade::server::e2b
