#include "text/byte_source.hpp"

#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>

#include "base/errors.hpp"
#include "base/files.hpp"

namespace proa {
namespace {

constexpr unsigned block_bytes = 1U << 16U;
constexpr int gzip_format = 16 + MAX_WBITS;

std::FILE* open_for_reading(const std::string& path) {
  if (path == "-") return fdopen(dup(STDIN_FILENO), "rb");
  require_readable(path);
  return std::fopen(path.c_str(), "rb");
}

void feed(z_stream& gzip, std::string& bytes) {
  gzip.next_in = reinterpret_cast<Bytef*>(bytes.data());
  gzip.avail_in = static_cast<uInt>(bytes.size());
}

}  // namespace

ByteSource::ByteSource(const std::string& path, std::string name)
    : name_(std::move(name)), file_(open_for_reading(path), std::fclose) {
  if (!file_) throw InputError("cannot read {}: {}", name_, std::strerror(errno));
  stored_ = read_stored();
  if (!stored_.starts_with("\x1F\x8B")) return;
  gzip_ = std::make_unique<z_stream>();
  if (inflateInit2(gzip_.get(), gzip_format) != Z_OK) throw std::bad_alloc();
  feed(*gzip_, stored_);
}

ByteSource::~ByteSource() {
  if (gzip_) inflateEnd(gzip_.get());
}

std::string ByteSource::read_stored() {
  if (std::feof(file_.get()) != 0) return {};
  std::string block(block_bytes, '\0');
  block.resize(std::fread(block.data(), 1, block.size(), file_.get()));
  if (std::ferror(file_.get()) != 0)
    throw InputError("cannot read {}: {}", name_, std::strerror(errno));
  return block;
}

std::string ByteSource::inflate_block() {
  std::string block(block_bytes, '\0');
  gzip_->next_out = reinterpret_cast<Bytef*>(block.data());
  gzip_->avail_out = block_bytes;
  while (gzip_->avail_out > 0) {
    if (gzip_->avail_in == 0) feed(*gzip_, stored_ = read_stored());
    if (between_members_ && stored_.empty()) break;
    if (between_members_ && *gzip_->next_in == 0) {  // padding, as tar and tapes leave it
      ++gzip_->next_in;
      --gzip_->avail_in;
      continue;
    }
    const int status = inflate(gzip_.get(), Z_NO_FLUSH);
    between_members_ = status == Z_STREAM_END;
    if (between_members_)
      inflateReset(gzip_.get());
    else if (status != Z_OK)
      throw InputError("{} is a damaged or truncated gzip file", name_);
  }
  block.resize(block_bytes - gzip_->avail_out);
  return block;
}

std::string ByteSource::next_block() {
  if (gzip_) return inflate_block();
  return stored_.empty() ? read_stored() : std::exchange(stored_, {});
}

}  // namespace proa
