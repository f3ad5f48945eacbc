#include "image/layout.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "gate/sha256.h"

namespace stockade::image {
namespace {

constexpr size_t kMaxDocument = size_t{4} << 20U;
constexpr size_t kMaxDocuments = 256;
constexpr size_t kMaxLayers = 512;
constexpr size_t kMaxShown = 100;
constexpr std::string_view kAlgorithm = "sha256:";
constexpr std::string_view kPlatform = "linux/amd64";

Failure Invalid(std::string reason) { return {ErrorCode::kInvalid, std::move(reason)}; }

std::string Shown(std::string_view text) { return EscapeForTerminal(Abbreviate(text, kMaxShown)); }

Failure Mismatch(std::string_view file) {
  return Invalid(Concat(Shown(file), " does not match its digest: get the image again"));
}

std::span<const Json> ItemsOf(const Json& array) {
  return array.array() != nullptr ? *array.array() : std::span<const Json>();
}

Result<std::string> DigestOf(const Json& value) {
  const std::string_view text = value.StringOr("");
  if (text.starts_with(kAlgorithm) && text.size() == kAlgorithm.size() + 64 &&
      text.find_first_not_of("0123456789abcdef", kAlgorithm.size()) == std::string_view::npos) {
    return std::string(text);
  }
  return Invalid(Concat('"', Shown(text), "\" is no SHA-256 digest"));
}

std::string BlobOf(const std::string& digest) {
  return "blobs/sha256/" + digest.substr(kAlgorithm.size());
}

std::string PlatformOf(const Json& facts) {
  return Concat(facts["os"].StringOr("unknown"), '/', facts["architecture"].StringOr("unknown"));
}

struct Document {
  Json content;
  std::string digest;
};

// Collects the images that a layout offers.
class Search {
 public:
  explicit Search(const RootFolder& layout) : layout_(layout) {}

  Status FromIndex() {
    STOCKADE_TRY(const Document index, Read("index.json"));
    return VisitIndex(index.content);
  }

  Status FromDockerManifest() {
    STOCKADE_TRY(const Document list, Read("manifest.json"));
    for (const Json& image : ItemsOf(list.content)) {
      const std::string file(image["Config"].StringOr(""));
      STOCKADE_TRY(const Document configuration, Read(file));
      // Its name is all that vouches for it.
      if (file.find(configuration.digest.substr(kAlgorithm.size())) == std::string::npos) {
        return Mismatch(file);
      }
      std::vector<Manifest::Layer> layers;
      for (const Json& layer : ItemsOf(image["Layers"])) {
        layers.push_back({.file = std::string(layer.StringOr(""))});
      }
      STOCKADE_CHECK(Offer(configuration, std::move(layers)));
    }
    return {};
  }

  Result<Manifest> Choose() {
    if (found_.size() == 1) return std::move(found_.begin()->second);
    if (!found_.empty()) {
      return Invalid(
          Concat("it holds ", found_.size(), " images: save just the one that you want"));
    }
    std::string others;
    for (const std::string& platform : platforms_) others += Concat(", ", platform);
    return Invalid(Concat("it holds no image for ", kPlatform,
                          others.empty() ? "" : ", only for " + Shown(others.substr(2))));
  }

 private:
  Result<Document> Read(const std::string& file) {
    if (++documents_ > kMaxDocuments) return Invalid("it has too many manifests");
    const Fd opened = layout_.OpenFile(file);
    if (!opened.valid()) return Invalid(Concat(Shown(file), " is missing from it"));
    STOCKADE_TRY(const std::string text, ReadAll(opened.get(), kMaxDocument, Shown(file)));
    Result<Json> content = Json::Parse(text);
    if (!content.ok()) return Invalid(Concat(Shown(file), " is not valid JSON"));
    return Document{*std::move(content), Concat(kAlgorithm, Sha256(text))};
  }

  Result<Document> Follow(const Json& descriptor) {
    STOCKADE_TRY(const std::string digest, DigestOf(descriptor["digest"]));
    STOCKADE_TRY(Document document, Read(BlobOf(digest)));
    if (document.digest != digest) return Mismatch(BlobOf(digest));
    return document;
  }

  Status VisitIndex(const Json& index) {
    for (const Json& descriptor : ItemsOf(index["manifests"])) {
      // Other platforms' blobs are often left out. So are variants for newer CPUs, as engines do.
      const Json& platform = descriptor["platform"];
      const std::string_view variant = platform["variant"].StringOr("v1");
      if (!platform.is_null() && (PlatformOf(platform) != kPlatform || variant > "v1")) {
        platforms_.insert(PlatformOf(platform) + (variant > "v1" ? Concat('/', variant) : ""));
        continue;
      }
      STOCKADE_TRY(const Document next, Follow(descriptor));
      STOCKADE_CHECK(next.content.Find("manifests") != nullptr ? VisitIndex(next.content)
                                                               : VisitManifest(next.content));
    }
    return {};
  }

  Status VisitManifest(const Json& manifest) {
    STOCKADE_TRY(const Document configuration, Follow(manifest["config"]));
    std::vector<Manifest::Layer> layers;
    for (const Json& layer : ItemsOf(manifest["layers"])) {
      STOCKADE_TRY(const std::string digest, DigestOf(layer["digest"]));
      layers.push_back({.file = BlobOf(digest), .digests = {.packed = digest}});
    }
    return Offer(configuration, std::move(layers));
  }

  Status Offer(const Document& configuration, std::vector<Manifest::Layer> layers) {
    const Json& facts = configuration.content;
    if (PlatformOf(facts) != kPlatform) {
      platforms_.insert(PlatformOf(facts));
      return {};
    }
    const std::span<const Json> contents = ItemsOf(facts["rootfs"]["diff_ids"]);
    if (contents.size() != layers.size()) {
      return Invalid("its manifest and its configuration disagree on the layers");
    }
    if (layers.size() > kMaxLayers) return Invalid(Concat("it has over ", kMaxLayers, " layers"));
    for (size_t i = 0; i < layers.size(); ++i) {
      STOCKADE_TRY(layers[i].digests.plain, DigestOf(contents[i]));
    }
    Manifest manifest{.digest = configuration.digest, .layers = std::move(layers)};
    for (const Json& variable : ItemsOf(facts["config"]["Env"])) {
      manifest.variables.emplace_back(variable.StringOr(""));
    }
    found_.emplace(configuration.digest, std::move(manifest));
    return {};
  }

  const RootFolder& layout_;
  size_t documents_ = 0;
  std::map<std::string, Manifest> found_;  // One image may be listed under several tags.
  std::set<std::string> platforms_;        // Those that were passed over.
};

bool HasIndex(const RootFolder& folder) { return folder.OpenFile("oci-layout").valid(); }

// A root may have a manifest.json of its own.
bool HasDockerManifest(const RootFolder& folder) {
  const Result<Json> list = Json::Parse(folder.Read("manifest.json", kMaxDocument));
  return list.ok() && std::ranges::any_of(ItemsOf(*list), [](const Json& image) {
           return image.Find("Config") != nullptr && image.Find("Layers") != nullptr;
         });
}

}  // namespace

bool IsLayout(const RootFolder& folder) { return HasIndex(folder) || HasDockerManifest(folder); }

Result<Manifest> ReadManifest(const RootFolder& layout) {
  Search search(layout);
  // Newer engines write both, and list in the index what they have not saved.
  STOCKADE_CHECK(HasDockerManifest(layout) ? search.FromDockerManifest() : search.FromIndex());
  return search.Choose();
}

Status ApplyLayers(const RootFolder& layout, const Manifest& manifest, Unpacker& unpacker) {
  for (const auto& [name, expected] : manifest.layers) {
    const Fd file = layout.OpenFile(name);
    if (!file.valid()) return Invalid(Concat(Shown(name), " is missing from it"));
    const Result<TarDigests> read = unpacker.AddLayer(file.get());
    if (!read.ok()) {
      return Failure{read.failure().code, Concat("in ", Shown(name), ", ", read.failure().message)};
    }
    if (read->plain != expected.plain ||
        (!expected.packed.empty() && read->packed != expected.packed)) {
      return Mismatch(name);
    }
  }
  return {};
}

}  // namespace stockade::image
