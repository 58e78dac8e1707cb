#include "spool.h"

#include <stdlib.h>
#include <string.h>

#include "storage.h"
#include "timebase.h"

namespace motorwatch {
namespace {

constexpr size_t kFileBytes = Spool::kReadingsPerFile * sizeof(Reading);

size_t blocks_of(size_t bytes) { return (bytes + Spool::kBlockBytes - 1) / Spool::kBlockBytes; }

template <typename Record>
bool read_record(Files& files, const char* name, size_t offset, Record& record) {
  return files.read(name, offset, &record, sizeof record) == sizeof record &&
         record.crc == record_crc(record);
}

}  // namespace

Text<Files::kMaxName> Spool::Queue::name(uint32_t id) const {
  return file_name("").add("%c%lu", letter, static_cast<unsigned long>(id));
}

// Calls `visit(id, size)` for each of the queue's files.
template <typename Visit>
void Spool::list(const Queue& queue, Visit visit) {
  auto filter = [&](const char* name, size_t size) {
    const char* letter = strrchr(name, queue.letter);
    const auto id = static_cast<uint32_t>(letter ? strtoul(letter + 1, nullptr, 10) : 0);
    if (!strcmp(name, queue.name(id).text()) && id <= INT32_MAX) visit(id, size);
  };
  using Filter = decltype(filter);
  files_.list([](void* self, const char* name, size_t size) { (*static_cast<Filter*>(self))(name, size); },
              &filter);
}

void Spool::begin() {
  const size_t blocks = files_.capacity_bytes() / kBlockBytes;
  budget_blocks_ = blocks > kReserveBlocks ? blocks - kReserveBlocks : 0;
  take_in(readings_);
  take_in(waveforms_);
}

void Spool::take_in(Queue& queue) {
  list(queue, [&](uint32_t id, size_t size) {
    if (queue.empty() || id < queue.first) queue.first = id;
    if (id >= queue.next) queue.next = id + 1;
    bytes_ += size;
    blocks_ += blocks_of(size);
  });
}

// Ids may be far apart, where a removal once failed and left an old file behind.
uint32_t Spool::id_before(const Queue& queue, uint32_t later) {
  uint32_t found = queue.first;
  list(queue, [&](uint32_t id, size_t) { found = id > found && id < later ? id : found; });
  return found;
}

void Spool::clear() {
  while (!readings_.empty()) drop_oldest_readings();
  while (!waveforms_.empty()) drop_waveform();
}

int64_t Spool::newest_run_ms() {
  Reading reading = {};
  Waveform waveform = {};
  bool found = false;
  for (uint32_t id = readings_.next; !found && id != readings_.first;) {
    const auto name = readings_.name(id = id_before(readings_, id));
    for (size_t index = files_.size(name.text()) / sizeof reading; !found && index;) {
      found = read_record(files_, name.text(), --index * sizeof reading, reading);
    }
  }
  int64_t newest_ms = found && !Timebase::is_dated(reading.stamp.time_ms) ? reading.stamp.time_ms : 0;
  found = false;
  for (uint32_t id = waveforms_.next; !found && id != waveforms_.first;) {
    found = read_record(files_, waveforms_.name(id = id_before(waveforms_, id)).text(), 0, waveform);
  }
  const int64_t waveform_ms = waveform.stamp.time_ms;
  return found && !Timebase::is_dated(waveform_ms) && waveform_ms > newest_ms ? waveform_ms : newest_ms;
}

bool Spool::make_room(size_t blocks, bool for_readings) {
  while (blocks_ + blocks > budget_blocks_) {
    if (!waveforms_.empty()) {
      drop_waveform();
    } else if (for_readings && readings_.next - readings_.first > 1) {
      drop_oldest_readings();
    } else {
      return false;
    }
  }
  return true;
}

bool Spool::append(const Queue& queue, const void* data, size_t size) {
  const auto name = queue.name(queue.next - 1);
  const size_t before = files_.size(name.text());
  const bool whole = files_.append(name.text(), data, size);
  const size_t after = whole ? before + size : files_.size(name.text());
  bytes_ += after - before;
  blocks_ += blocks_of(after) - blocks_of(before);
  return whole;
}

size_t Spool::add(Reading* readings, size_t count) {
  size_t size = readings_.empty() ? kFileBytes : files_.size(readings_.name(readings_.next - 1).text());
  const bool new_file = size >= kFileBytes || size % sizeof(Reading);  // Nothing may follow a torn record.
  if (new_file) size = 0;
  const size_t room = (kFileBytes - size) / sizeof(Reading);
  if (count > room) count = room;
  if (!make_room(blocks_of(size + count * sizeof(Reading)) - blocks_of(size), true)) return 0;
  for (size_t i = 0; i < count; ++i) readings[i].crc = record_crc(readings[i]);
  readings_.next += new_file;
  if (append(readings_, readings, count * sizeof(Reading))) return count;
  return (files_.size(readings_.name(readings_.next - 1).text()) - size) / sizeof(Reading);
}

void Spool::add(Waveform& waveform, const int16_t* samples) {
  const size_t size = waveform.samples * sizeof(int16_t);
  waveform.samples_crc = crc32(samples, size);
  waveform.crc = record_crc(waveform);
  if (!make_room(blocks_of(sizeof waveform + size), false)) {
    ++dropped_waveforms;
    return;
  }
  ++waveforms_.next;
  // What is written in part is counted when its turn comes to be sent.
  if (append(waveforms_, &waveform, sizeof waveform)) return void(append(waveforms_, samples, size));
  if (files_.size(waveforms_.name(waveforms_.next - 1).text())) return;
  files_.remove(waveforms_.name(--waveforms_.next).text());
  ++dropped_waveforms;
}

size_t Spool::peek(size_t skip, Reading* readings, size_t count) {
  if (readings_.empty()) return 0;
  const auto name = readings_.name(readings_.first);
  const size_t offset = (forgotten_ + skip) * sizeof(Reading);
  const size_t size = files_.read(name.text(), offset, readings, count * sizeof(Reading));
  size_t good = 0;
  while (good < size / sizeof(Reading) && readings[good].crc == record_crc(readings[good])) ++good;
  if (!good && !skip) {
    dropped_readings += files_.size(name.text()) > offset;
    forget_readings(1);
  }
  return good;
}

void Spool::forget_readings(size_t count) {
  forgotten_ += count;
  readings_gone_ += count;
  const size_t done = forgotten_ * sizeof(Reading);
  if (done >= oldest_size_) oldest_size_ = files_.size(readings_.name(readings_.first).text());
  if (done < oldest_size_) return;
  remove_oldest(readings_);
  forgotten_ = oldest_size_ = 0;
}

void Spool::drop_oldest_readings() {
  const size_t size = files_.size(readings_.name(readings_.first).text());
  const size_t stored = (size + sizeof(Reading) - 1) / sizeof(Reading);
  const size_t left = stored > forgotten_ ? stored - forgotten_ : 0;
  dropped_readings += left;
  forget_readings(left);
}

const Waveform* Spool::oldest_waveform() {
  while (!oldest_.samples && !waveforms_.empty()) {
    const bool good = read_record(files_, waveforms_.name(waveforms_.first).text(), 0, oldest_) &&
                      oldest_.samples && oldest_.samples <= Burst::kMaxSamples && oldest_.channel < kChannels;
    if (!good) drop_waveform();
  }
  return oldest_.samples ? &oldest_ : nullptr;
}

bool Spool::load_samples(int16_t* samples) {
  const size_t size = oldest_.samples * sizeof(int16_t);
  const bool good =
      files_.read(waveforms_.name(waveforms_.first).text(), sizeof oldest_, samples, size) == size &&
      crc32(samples, size) == oldest_.samples_crc;
  if (!good) drop_waveform();
  return good;
}

void Spool::forget_waveform() {
  remove_oldest(waveforms_);
  oldest_.samples = 0;
}

void Spool::drop_waveform() {
  ++dropped_waveforms;
  forget_waveform();
}

void Spool::remove_oldest(Queue& queue) {
  const auto name = queue.name(queue.first++);
  const size_t size = files_.size(name.text());
  files_.remove(name.text());
  bytes_ -= size;
  blocks_ -= blocks_of(size);
  if (queue.empty() || files_.size(queue.name(queue.first).text())) return;
  uint32_t found = queue.next;
  list(queue, [&](uint32_t id, size_t) { found = id >= queue.first && id < found ? id : found; });
  queue.first = found;
}

}  // namespace motorwatch
