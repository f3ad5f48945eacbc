#include "cli/top_view.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "cli/top_survey.h"
#include "cli/top_table.h"
#include "cli/top_terminal.h"

namespace stockade::top {
namespace {

constexpr Duration kRefreshInterval = std::chrono::seconds(1);
// Answers that come together make one frame.
constexpr Duration kGatherTime = std::chrono::milliseconds(50);
constexpr const char* kHelp = "Up/Down select   k kill   q quit";
// A window with fewer rows does without the summary and the legend; without the details.
constexpr size_t kRowsForSummary = 8;
constexpr size_t kRowsForDetails = 14;

// What its row has no room for, always in four lines.
std::vector<Line> Details(const Sighting* sighting, const Table& table) {
  if (sighting == nullptr) return std::vector<Line>(4);
  std::string figures;
  for (const Column* column : table.left_out) {
    figures += Concat(ToLower(column->title), ' ', column->cell(*sighting), "  ");
  }
  return {{},
          {Concat(TextOf(*sighting, "id"), "  runs ", sighting->now["runs"].IntegerOr(0),
                  "  policy ", TextOf(*sighting, "policy"))},
          {sighting->now["code"].is_null()
               ? "no run in progress"
               : Concat(TextOf(*sighting, "language"), ": ", CodeOf(*sighting))},
          {figures}};
}

class LiveView {
 public:
  explicit LiveView(EventLoop& loop)
      : terminal_(
            loop, [this](size_t rows, size_t columns) { return Paint(rows, columns); },
            [this](Key key) { OnKey(key); }),
        survey_(loop, [this] { RedrawSoon(); }),
        refresh_(loop),
        gather_(loop) {}

  Result<int> Run() {
    Refresh();
    return terminal_.Run();
  }

 private:
  void Refresh() {
    refresh_.Set(kRefreshInterval, [this] { Refresh(); });
    if (const Status asked = survey_.Refresh(); !asked.ok()) return terminal_.Quit(asked.failure());
    RedrawSoon();
  }

  void RedrawSoon() {
    if (std::exchange(gathering_, true)) return;
    gather_.Set(kGatherTime, [this] {
      gathering_ = false;
      terminal_.Redraw();
    });
  }

  // Null once the selected sandbox has ended: another that takes its row is not selected thereby.
  const Sighting* FindSelected(const std::vector<const Sighting*>& all) {
    if (!selected_ && !all.empty()) selected_ = all.front()->id();
    const auto found = std::ranges::find(all, selected_.value_or(""), &Sighting::id);
    if (found == all.end()) return nullptr;
    row_ = static_cast<size_t>(found - all.begin());
    return *found;
  }

  void OnKey(Key key) {
    const std::vector<const Sighting*> all = survey_.Sightings();
    const Sighting* selected = FindSelected(all);
    message_.clear();
    if (const std::optional<Sighting> doomed = std::exchange(asking_about_, std::nullopt)) {
      if (key == Key::kYes) Kill(*doomed);
    } else if (key == Key::kKill) {
      if (selected == nullptr) message_ = "No sandbox is selected";
      if (selected != nullptr) asking_about_ = *selected;
    } else if (const auto row = RowAfter(key, selected != nullptr); row && !all.empty()) {
      selected_ = all[std::min(*row, all.size() - 1)]->id();
    }
  }

  std::optional<size_t> RowAfter(Key key, bool has_selection) const {
    switch (key) {
      case Key::kUp:
        return row_ - std::min<size_t>(row_, 1);
      case Key::kDown:
        return has_selection ? row_ + 1 : row_;
      case Key::kPageUp:
        return row_ - std::min(row_, page_);
      case Key::kPageDown:
        return row_ + page_;
      case Key::kHome:
        return 0;
      case Key::kEnd:
        return std::string::npos;
      default:
        return std::nullopt;
    }
  }

  void Kill(const Sighting& sighting) {
    const std::string id = EscapeForTerminal(sighting.short_id());
    message_ = Concat("Killing ", id);
    survey_.Kill(sighting, [this, id](const Status& killed) {
      message_ = killed.ok() ? Concat("Killed ", id) : EscapeForTerminal(killed.failure().message);
      Refresh();
    });
  }

  Line StatusLine() const {
    if (asking_about_) {
      const Sighting& doomed = *asking_about_;
      return {Concat("Kill ", EscapeForTerminal(doomed.short_id()), "? y/n   (",
                     TextOf(doomed, "tier"), ", owner ", doomed.now["owner"].IntegerOr(0), ')'),
              Look::kBar};
    }
    if (message_.empty()) return {kHelp};
    return {Concat(message_, "   ", kHelp), Look::kBold};
  }

  // Moves the page no more than it takes to show the selection, and to leave no row unused.
  void Scroll(size_t count, bool has_selection) {
    if (has_selection && page_ > 0) {
      first_ = std::clamp(first_, row_ - std::min(row_, page_ - 1), row_);
    }
    first_ = std::min(first_, count - std::min(count, page_));
  }

  std::vector<Line> Paint(size_t rows, size_t columns) {
    const std::vector<const Sighting*> all = survey_.Sightings();
    const Sighting* selected = FindSelected(all);
    const Table table = LayOut(all, columns);

    std::vector<Line> lines;
    std::vector<Line> foot;
    if (rows >= kRowsForDetails) foot = Details(selected, table);
    if (rows >= kRowsForSummary) {
      lines.push_back({Summary(survey_)});
      foot.push_back({std::string(kLegend), Look::kFaint});
    }
    if (rows > 2) lines.push_back({table.heading, Look::kBold});
    foot.push_back(StatusLine());

    page_ = rows - lines.size() - foot.size();
    Scroll(all.size(), selected != nullptr);
    const size_t end = std::min(all.size(), first_ + page_);
    if (rows >= kRowsForSummary && all.size() > page_) {
      lines.front().text += Concat("; showing ", first_ + 1, '-', end);
    }
    for (size_t i = first_; i < end; ++i) {
      lines.push_back({table.rows[i], all[i] == selected ? Look::kBar : Look::kPlain});
    }
    lines.resize(rows - foot.size());
    lines.insert(lines.end(), foot.begin(), foot.end());
    return lines;
  }

  Terminal terminal_;
  Survey survey_;
  Timer refresh_;
  Timer gather_;
  bool gathering_ = false;

  std::optional<std::string> selected_;  // An id.
  size_t row_ = 0;                       // Where that was last seen.
  size_t first_ = 0;                     // The first row on the page.
  size_t page_ = 0;                      // How many fit.
  std::optional<Sighting> asking_about_;
  std::string message_;
};

}  // namespace

Result<int> ShowLiveView() {
  EventLoop loop;
  return LiveView(loop).Run();
}

}  // namespace stockade::top
