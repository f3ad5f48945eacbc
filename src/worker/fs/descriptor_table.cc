#include "worker/fs/descriptor_table.h"

#include <algorithm>
#include <cerrno>
#include <utility>

namespace stockade {

DescriptorTable::DescriptorTable(Vfs& vfs)
    : vfs_(vfs),
      slots_{Descriptor::ForStream(0), Descriptor::ForStream(1), Descriptor::ForStream(2),
             Descriptor{.type = FileType::kDirectory}} {}

DescriptorTable::~DescriptorTable() {
  for (const std::optional<Descriptor>& slot : slots_) {
    if (slot && slot->handle != 0) vfs_.Abandon(slot->handle);
  }
}

Descriptor* DescriptorTable::Find(uint32_t number) {
  return number < slots_.size() && slots_[number] ? &*slots_[number] : nullptr;
}

std::optional<uint32_t> DescriptorTable::FindFree() const {
  const auto free = std::ranges::find_if(slots_, [](const auto& slot) { return !slot; });
  const auto number = static_cast<uint32_t>(free - slots_.begin());
  return number < kMaxDescriptors ? std::optional(number) : std::nullopt;
}

void DescriptorTable::Put(uint32_t number, Descriptor descriptor) {
  if (number >= slots_.size()) slots_.resize(number + 1);
  slots_[number] = std::move(descriptor);
}

int DescriptorTable::Close(uint32_t number) {
  const Descriptor* descriptor = Find(number);
  if (descriptor == nullptr) return EBADF;
  if (number <= kRoot) return 0;
  const uint64_t handle = descriptor->handle;
  slots_[number].reset();
  return handle == 0 ? 0 : vfs_.Handle({.op = FileOp::kClose, .handle = handle}).error;
}

int DescriptorTable::Renumber(uint32_t from, uint32_t to) {
  if (Find(from) == nullptr || Find(to) == nullptr) return EBADF;
  if (from == to) return 0;
  if (from <= kRoot || to <= kRoot) return ENOTSUP;
  std::swap(slots_[from], slots_[to]);
  return Close(from);
}

}  // namespace stockade
