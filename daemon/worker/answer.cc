#include "daemon/worker/answer.h"

#include <malloc.h>
#include <sys/prctl.h>

#include <csignal>

#include "daemon/worker/channel.h"
#include "daemon/worker/compare.h"
#include "daemon/worker/describe.h"
#include "model/serial.h"

namespace epidwatch {
namespace {

/// Freed volumes stay with the process up to this size, so that the next job does not fault their pages in again.
constexpr int kept_bytes = 32 << 20;

std::string answer(const Message& request, Device device, Comparer& comparer) {
  if (request.kind == MessageKind::describe) return to_json_text(describe_file(request.text));
  if (request.kind == MessageKind::compare_on_cpu) device = Device::cpu;
  return to_json_text(comparer.compare(from_json_text<Comparison>(request.text), device));
}

}  // namespace

void answer_requests(Device device) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "epidwatch-work");
  std::signal(SIGINT, SIG_IGN);  // A terminal sends it to all. It is for the parent to act on.
  mallopt(M_MMAP_THRESHOLD, kept_bytes);
  mallopt(M_TRIM_THRESHOLD, 2 * kept_bytes);
  Comparer comparer;
  while (const auto request = receive_message(worker_descriptor, [] { return true; })) {
    try {
      send_message(worker_descriptor, {MessageKind::answer, answer(*request, device, comparer)});
    } catch (const std::exception& fault) {
      send_message(worker_descriptor, {MessageKind::fault, fault.what()});
    }
  }
}

}  // namespace epidwatch
