#include "daemon/worker/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string_view>

// A message is its kind, its text and a zero byte, which neither JSON nor a file's name can hold. Each side sends
// one and then waits for the other's.

namespace epidwatch {
namespace {

constexpr std::size_t max_message_bytes = 256 << 20;
constexpr int poll_ms = 200;

}  // namespace

bool send_message(int socket, const Message& message) {
  const std::string bytes = char(message.kind) + message.text + '\0';
  for (std::string_view rest = bytes; !rest.empty();) {
    const auto sent = TEMP_FAILURE_RETRY(send(socket, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return false;
    rest.remove_prefix(sent);
  }
  return true;
}

std::optional<Message> receive_message(int socket, const std::function<bool()>& keep_waiting) {
  std::string bytes;
  std::array<char, 1 << 16> buffer;
  while (bytes.size() < 2 || bytes.back() != '\0') {
    if (!keep_waiting()) return {};
    pollfd readable{socket, POLLIN, 0};
    if (poll(&readable, 1, poll_ms) <= 0) continue;
    const auto count = TEMP_FAILURE_RETRY(read(socket, buffer.data(), buffer.size()));
    if (count <= 0 || bytes.size() > max_message_bytes) return {};
    bytes.append(buffer.data(), count);
  }
  return Message{MessageKind(bytes.front()), bytes.substr(1, bytes.size() - 2)};
}

}  // namespace epidwatch
