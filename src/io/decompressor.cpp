// libarchive recognises and decompresses files, except for two formats that go straight to their
// makers' libraries. Its gzip reader (as of 3.6) checks no CRC and stops quietly at a damaged
// member, so it would give wrong text without an error. Its zstd reader refuses `zstd --long=31`,
// with which web dumps are often packed.
#include "io/decompressor.hpp"

#include <archive.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <exception>
#include <span>

#include "base/errors.hpp"

namespace proa::io {
namespace {

[[noreturn]] void refuse_as_damaged(const InputFile& file) {
  throw InputError("{} is a damaged or truncated compressed file", file.name());
}

class Libarchive : public Decompressor {
 public:
  explicit Libarchive(InputFile& file) : file_(file) {
    archive_read_support_filter_xz(reader_.get());
    archive_read_support_filter_bzip2(reader_.get());
    archive_read_support_format_raw(reader_.get());
    archive_read_support_format_empty(reader_.get());
    check(archive_read_open(reader_.get(), this, nullptr, supply_block, nullptr));
    archive_entry* entry = nullptr;
    ended_ = check(archive_read_next_header(reader_.get(), &entry)) == ARCHIVE_EOF;
  }

  std::string_view next_block() override {
    const void* data = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    ended_ = ended_ ||
             check(archive_read_data_block(reader_.get(), &data, &size, &offset)) == ARCHIVE_EOF;
    if (!ended_) return {static_cast<const char*>(data), size};
    // bzip2 ends quietly at a stream whose header is damaged, and leaves the rest unread.
    if (archive_filter_bytes(reader_.get(), -1) < file_.bytes_read()) refuse_as_damaged(file_);
    return {};
  }

  bool is_compressed() const override {
    return archive_filter_code(reader_.get(), 0) != ARCHIVE_FILTER_NONE;
  }

 private:
  /// An exception must not pass through libarchive's C code, so it is kept for `check`.
  static la_ssize_t supply_block(archive* /*reader*/, void* self, const void** data) {
    auto& source = *static_cast<Libarchive*>(self);
    try {
      const std::string_view block = source.file_.next_block();
      *data = block.data();
      return std::ssize(block);
    } catch (...) {
      source.read_error_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  int check(int status) const {
    if (read_error_) std::rethrow_exception(read_error_);
    if (status != ARCHIVE_OK && status != ARCHIVE_EOF) refuse_as_damaged(file_);
    return status;
  }

  InputFile& file_;
  std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
  std::exception_ptr read_error_;
  bool ended_ = false;
};

class Uncompressed : public Decompressor {
 public:
  explicit Uncompressed(InputFile& file) : file_(file) {}

  std::string_view next_block() override { return file_.next_block(); }
  bool is_compressed() const override { return false; }

 private:
  InputFile& file_;
};

/// A file of compressed members, one after another, as `cat a.gz b.gz` makes it.
class MemberSequence : public Decompressor {
 public:
  explicit MemberSequence(InputFile& file) : file_(file), block_(InputFile::block_bytes, '\0') {}

  std::string_view next_block() override {
    std::span<char> output(block_);
    while (!output.empty()) {
      if (input_.empty()) input_ = file_.next_block();
      if (state_ == State::between_members && input_.empty()) break;
      if (state_ == State::between_members && input_.front() == 0)
        input_.remove_prefix(1);  // padding, as tar and tapes leave it
      else
        state_ = decode(input_, output);
      if (state_ == State::damaged) refuse_as_damaged(file_);
    }
    return {block_.data(), block_.size() - output.size()};
  }

 protected:
  enum class State { inside_member, between_members, damaged };

  /// Decompresses as much of `input` into `output` as fits, and advances both.
  virtual State decode(std::string_view& input, std::span<char>& output) = 0;

 private:
  InputFile& file_;
  std::string_view input_;
  std::string block_;
  State state_ = State::inside_member;
};

class Gzip : public MemberSequence {
 public:
  explicit Gzip(InputFile& file) : MemberSequence(file) {
    constexpr int gzip_header = 16;
    if (inflateInit2(&stream_, gzip_header + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

 private:
  State decode(std::string_view& input, std::span<char>& output) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = static_cast<uInt>(output.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    input.remove_prefix(input.size() - stream_.avail_in);
    output = output.last(stream_.avail_out);
    if (status != Z_STREAM_END) return status == Z_OK ? State::inside_member : State::damaged;
    inflateReset(&stream_);
    return State::between_members;
  }

  z_stream stream_{};
};

class Zstd : public MemberSequence {
 public:
  explicit Zstd(InputFile& file) : MemberSequence(file) {
    if (!stream_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(stream_, ZSTD_d_windowLogMax, 31);
  }
  ~Zstd() override { ZSTD_freeDCtx(stream_); }

 private:
  State decode(std::string_view& input, std::span<char>& output) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const std::size_t wanted = ZSTD_decompressStream(stream_, &to, &from);
    input.remove_prefix(from.pos);
    output = output.subspan(to.pos);
    if (wanted == 0) return State::between_members;
    const bool is_stuck = from.pos + to.pos == 0;
    return ZSTD_isError(wanted) != 0 || is_stuck ? State::damaged : State::inside_member;
  }

  ZSTD_DCtx* stream_ = ZSTD_createDCtx();
};

}  // namespace

std::unique_ptr<Decompressor> open_decompressor(InputFile& file) {
  constexpr std::string_view gzip_member = "\x1F\x8B";
  constexpr std::string_view zstd_frame = "\x28\xB5\x2F\xFD";
  constexpr std::string_view pzstd_frame = "\x50\x2A\x4D\x18";
  // libarchive waits for this many bytes, which the first line typed into a pipe may not have.
  constexpr std::size_t longest_signature = 14;

  const std::string_view start = file.first_block();
  if (start.starts_with(gzip_member)) return std::make_unique<Gzip>(file);
  if (start.starts_with(zstd_frame) || start.starts_with(pzstd_frame))
    return std::make_unique<Zstd>(file);
  if (start.size() < longest_signature && start.ends_with('\n'))
    return std::make_unique<Uncompressed>(file);
  return std::make_unique<Libarchive>(file);
}

}  // namespace proa::io
