#include "model/digest.h"

#include <fmt/format.h>
#include <sodium.h>

#include <array>

namespace epidwatch {

struct Digest::State {
  crypto_generichash_state hash;
};

void start_sodium() {
  static const int started = sodium_init();
  if (started < 0) throw std::runtime_error("libsodium could not start");
}

Digest::Digest() : state_(std::make_unique<State>()) {
  start_sodium();
  crypto_generichash_init(&state_->hash, nullptr, 0, crypto_generichash_BYTES);
}

Digest::~Digest() = default;

void Digest::add(std::span<const std::byte> bytes) {
  crypto_generichash_update(&state_->hash, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

std::string Digest::finish() {
  std::array<unsigned char, crypto_generichash_BYTES> sum{};
  crypto_generichash_final(&state_->hash, sum.data(), sum.size());
  return fmt::format("{:02x}", fmt::join(sum, ""));
}

std::string digest_of(std::string_view text) {
  Digest digest;
  digest.add_values(std::span(text));
  return digest.finish();
}

}  // namespace epidwatch
