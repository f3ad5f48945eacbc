#include "environment/images.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/clock.h"
#include "base/text.h"
#include "environment/cache.h"
#include "environment/command.h"
#include "environment/image_names.h"
#include "environment/survey.h"
#include "environment/view.h"
#include "image/layout.h"

namespace stockade::environment {
namespace {

using image::RootFolder;

constexpr std::string_view kRecordSuffix = ".json";

bool IsPath(const std::string& source) { return source.starts_with('/'); }

// A name has no state that could be learnt cheaply.
std::string StateOfSource(const std::string& source) {
  return IsPath(source) ? StateOf({source, source + "/index.json", source + "/manifest.json"}) : "";
}

std::string RecordIn(const std::string& place, const std::string& source) {
  return Concat(place, '/', Store::IdOf(source), kRecordSuffix);
}

// The latest, since a cache that has become read-only keeps its old ones.
Json RecordOf(const std::string& source) {
  Json latest;
  for (const std::string& place : ReadableCaches(kImages.part)) {
    Json record = ReadRecord(RecordIn(place, source));
    if (record["time"].IntegerOr(0) > latest["time"].IntegerOr(0)) latest = std::move(record);
  }
  return latest;
}

Image ImageOf(const std::string& source, Stored stored, Json record) {
  std::string root = RealPath(stored.vital);
  return {source, std::move(root), std::move(stored), std::move(record)};
}

std::optional<Image> Recall(const std::string& source) {
  Json record = RecordOf(source);
  if (record["id"].string() == nullptr || record["state"] != Json(StateOfSource(source))) {
    return std::nullopt;
  }
  std::optional<Stored> stored = kImages.Find(*record["id"].string());
  if (!stored) return std::nullopt;
  return ImageOf(source, *std::move(stored), std::move(record));
}

// `unpacked` is what Unpack gave.
Status WriteManifest(const std::string& folder, Json unpacked, const Strings& variables) {
  unpacked.Set("created", Store::Now());
  unpacked.Set("variables", Json::Array(variables.begin(), variables.end()));
  return WriteRecord(folder + "/manifest.json", unpacked);
}

// Makes `root` in the folder: see image/main.cc.
Result<Json> Unpack(const std::string& path, const std::string& folder, const Context& context) {
  const std::string program = FolderOf(context.scripts) + "/stockade-unpack";
  STOCKADE_TRY(const std::string answer,
               Run({.arguments = {program, path, folder + "/root"}, .patient = true}, context));
  return Json::Parse(answer);
}

Result<Stored> StoreLayout(const std::string& path, const RootFolder& layout,
                           const Context& context) {
  STOCKADE_TRY(const image::Manifest manifest, image::ReadManifest(layout));
  const auto fill = [&](const std::string& folder) -> Status {
    STOCKADE_TRY(const Json unpacked, Unpack(path, folder, context));
    if (unpacked["digest"] != Json(manifest.digest)) {
      return Failure{ErrorCode::kInvalid, "it changed while it was read: try again"};
    }
    return WriteManifest(folder, unpacked, manifest.variables);
  };
  return kImages.Obtain(Store::IdOf("layers " + manifest.digest), context, fill);
}

// Only what is in an archive tells whether that is a layout or the root itself.
Result<Stored> StoreContent(const std::string& path, const std::string& scratch,
                            const Context& context) {
  if (const Result<RootFolder> layout = RootFolder::Open(path); layout.ok()) {
    return StoreLayout(path, *layout, context);
  }
  STOCKADE_TRY(const Json unpacked, Unpack(path, scratch, context));
  const std::string root = scratch + "/root";
  STOCKADE_TRY(const RootFolder content, RootFolder::Open(root));
  if (image::IsLayout(content)) return StoreLayout(root, content, context);

  const auto fill = [&](const std::string& folder) -> Status {
    if (rename(root.c_str(), (folder + "/root").c_str()) != 0) {
      return ErrnoFailure(ErrorCode::kInternal, Concat("cannot move it to ", folder));
    }
    return WriteManifest(folder, unpacked, {});
  };
  return kImages.Obtain(Store::IdOf("root " + unpacked["digest"].Dump()), context, fill);
}

// An archive that is rebuilt again and again must not fill the disk.
void DropIfUnreached(const std::string* id) {
  std::optional<Stored> old = id != nullptr ? kImages.Find(*id) : std::nullopt;
  if (old && SourcesOf(*old).empty()) (void)Store::Remove(*std::move(old));
}

Result<Image> Import(const std::string& source, const std::string& scratch,
                     const Context& context) {
  const Json earlier = RecordOf(source);
  Json record = Json::Object{{"source", source}, {"state", StateOfSource(source)}};
  std::string path = source;
  if (IsPath(source)) {
    // The clock of files is coarse. A change after this pause is sure to give another state.
    STOCKADE_CHECK(context.Pause());
  } else {
    const std::string_view origin = earlier["origin"].StringOr("");
    STOCKADE_TRY(const FetchedImage fetched, FetchImage(source, origin, scratch, context));
    path = fetched.path;
    record.Set("origin", fetched.origin);
  }
  ShowProgress(Concat("Unpacking ", source, " (only this once)"));
  STOCKADE_TRY(Stored stored, StoreContent(path, scratch, context));
  record.Set("id", stored.id());
  record.Set("time", Clock().WallNow().time_since_epoch().count());
  STOCKADE_CHECK(WriteRecord(RecordIn(FolderOf(scratch), source), record));
  DropIfUnreached(earlier["id"].string());
  return ImageOf(source, std::move(stored), std::move(record));
}

// All of it is shown to the guest, so a slip such as "." or "~" must not pass.
Result<Image> UseInPlace(const std::string& source, const RootFolder& folder) {
  const std::string root = RealPath(source);
  if (root == "/" || IsWithin(RealPath(Variable("HOME")), root)) {
    return Failure{ErrorCode::kInvalid, "it would show the guest your own files"};
  }
  if (folder.KindOf("/bin") != image::FileKind::kFolder &&
      folder.KindOf("/usr") != image::FileKind::kFolder) {
    return Failure{ErrorCode::kInvalid,
                   "it is neither an OCI layout nor a root: it has no oci-layout, bin or usr"};
  }
  return Image{.source = source, .root = root};
}

Result<Image> Obtain(const std::string& source, bool refresh, const Context& context) {
  if (IsPath(source)) {
    struct stat status{};
    if (stat(source.c_str(), &status) != 0)
      return ErrnoFailure(ErrorCode::kInvalid, "cannot open it");
    if (!S_ISREG(status.st_mode)) {
      STOCKADE_TRY(const RootFolder folder, RootFolder::Open(source));
      if (!image::IsLayout(folder)) return UseInPlace(source, folder);
    }
  }
  const auto recall = [&] { return refresh && !IsPath(source) ? std::nullopt : Recall(source); };
  std::optional<Image> found = recall();
  if (found) return *std::move(found);
  const auto import = [&](const std::string& scratch) -> Status {
    found = recall();
    if (found) return {};
    STOCKADE_TRY(found, Import(source, scratch, context));
    return {};
  };
  STOCKADE_CHECK(kImages.WithScratch(Store::IdOf(source), context, import));
  return *std::move(found);
}

// Each with its path.
std::vector<std::pair<std::string, Json>> RecordsOf(const Stored& image) {
  std::vector<std::pair<std::string, Json>> records;
  for (const std::string& place : ReadableCaches(kImages.part)) {
    for (const std::string& name : NamesIn(place)) {
      std::string path = Concat(place, '/', name);
      Json record = name.ends_with(kRecordSuffix) ? ReadRecord(path) : Json();
      if (record["id"] == Json(image.id()))
        records.emplace_back(std::move(path), std::move(record));
    }
  }
  return records;
}

}  // namespace

Strings Image::variables() const {
  return stored ? StringsOf(stored->manifest["variables"]) : Strings();
}

bool Image::IsCurrent() const {
  return stored && stored->IsCurrent() && record["state"] == Json(StateOfSource(source)) &&
         RecordOf(source) == record;
}

Result<Image> ObtainImage(const std::string& source, bool refresh, const Context& context) {
  Result<Image> image = Obtain(source, refresh, context);
  if (image.ok()) return image;
  return Failure{ErrorCode::kTierUnavailable,
                 Concat("cannot use the image ", source, ": ", image.failure().message)};
}

Strings SourcesOf(const Stored& image) {
  Strings sources;
  for (const auto& [path, record] : RecordsOf(image)) {
    sources.emplace_back(record["source"].StringOr(""));
  }
  std::ranges::sort(sources);
  return sources;
}

Result<bool> RemoveImage(Stored image) {
  for (const auto& [path, record] : RecordsOf(image)) unlink(path.c_str());
  return Store::Remove(std::move(image));
}

}  // namespace stockade::environment
