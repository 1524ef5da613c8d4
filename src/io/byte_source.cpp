#include "io/byte_source.hpp"

#include <poll.h>
#include <unistd.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <cerrno>
#include <cstring>

#include "base/errors.hpp"
#include "base/files.hpp"

namespace proa::io {

class ByteSource::Decoder {
 public:
  enum class State { inside_member, member_ended, damaged };

  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  virtual State decode(std::string_view& input, std::span<char>& output) = 0;
};

namespace {

constexpr std::size_t block_bytes = std::size_t{1} << 16U;

class Gzip : public ByteSource::Decoder {
 public:
  Gzip() {
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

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
    return State::member_ended;
  }

 private:
  z_stream stream_{};
};

class Zstd : public ByteSource::Decoder {
 public:
  Zstd() {
    if (!stream_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(stream_, ZSTD_d_windowLogMax, 31);  // web dumps often use --long=31
  }
  ~Zstd() override { ZSTD_freeDCtx(stream_); }

  State decode(std::string_view& input, std::span<char>& output) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const std::size_t wanted = ZSTD_decompressStream(stream_, &to, &from);
    input.remove_prefix(from.pos);
    output = output.subspan(to.pos);
    if (wanted == 0) return State::member_ended;
    return ZSTD_isError(wanted) != 0 || from.pos + to.pos == 0 ? State::damaged
                                                               : State::inside_member;
  }

 private:
  ZSTD_DCtx* stream_ = ZSTD_createDCtx();
};

std::FILE* open_for_reading(const std::string& path) {
  if (path == "-") return fdopen(dup(STDIN_FILENO), "rb");
  require_readable(path);
  return std::fopen(path.c_str(), "rb");
}

}  // namespace

ByteSource::ByteSource(const std::string& path, std::string name)
    : name_(std::move(name)), file_(open_for_reading(path), std::fclose) {
  if (!file_) throw InputError("cannot read {}: {}", name_, std::strerror(errno));
  undecoded_ = stored_ = read_stored();
  if (stored_.starts_with("\x1F\x8B")) decoder_ = std::make_unique<Gzip>();
  // The second signature is the skippable frame with which pzstd starts its files.
  if (stored_.starts_with("\x28\xB5\x2F\xFD") || stored_.starts_with("\x50\x2A\x4D\x18"))
    decoder_ = std::make_unique<Zstd>();
}

ByteSource::~ByteSource() = default;

bool ByteSource::would_wait() const {
  pollfd watched{fileno(file_.get()), POLLIN, 0};
  return !ended_ && poll(&watched, 1, 0) == 0;
}

std::string ByteSource::read_stored() {
  std::string block(block_bytes, '\0');
  std::size_t filled = 0;
  while (!ended_ && filled < block.size() &&
         !(filled > 0 && block[filled - 1] == '\n' && would_wait())) {
    const ssize_t count = read(fileno(file_.get()), &block[filled], block.size() - filled);
    if (count < 0 && errno != EINTR)
      throw InputError("cannot read {}: {}", name_, std::strerror(errno));
    ended_ = count == 0;
    filled += std::max<ssize_t>(count, 0);
  }
  block.resize(filled);
  bytes_read_ += std::ssize(block);
  return block;
}

std::string ByteSource::decode_block() {
  std::string block(block_bytes, '\0');
  std::span<char> room(block);
  while (!room.empty()) {
    if (undecoded_.empty()) undecoded_ = stored_ = read_stored();
    if (between_members_ && undecoded_.empty()) break;
    if (between_members_ && undecoded_.front() == 0) {  // padding, as tar and tapes leave it
      undecoded_.remove_prefix(1);
      continue;
    }
    const Decoder::State state = decoder_->decode(undecoded_, room);
    if (state == Decoder::State::damaged)
      throw InputError("{} is a damaged or truncated compressed file", name_);
    between_members_ = state == Decoder::State::member_ended;
  }
  block.resize(block_bytes - room.size());
  return block;
}

std::string ByteSource::next_block() {
  if (decoder_) return decode_block();
  return stored_.empty() ? read_stored() : std::exchange(stored_, {});
}

}  // namespace proa::io
