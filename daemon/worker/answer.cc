#include "daemon/worker/answer.h"

#include <malloc.h>
#include <sys/prctl.h>

#include <csignal>

#include "daemon/worker/channel.h"
#include "daemon/worker/describe.h"
#include "daemon/worker/errand.h"
#include "model/serial.h"

namespace epidwatch {
namespace {

/// Freed volumes stay with the process up to this size, so that the next job does not fault their pages in again.
constexpr int kept_bytes = 32 << 20;

std::string answer(const Message& request, Device device, bool keep_views, Comparer& comparer) {
  if (request.kind == MessageKind::describe) return to_json_text(describe_file(request.text));
  if (request.kind == MessageKind::errand) {
    run_errand(from_json_text<Errand>(request.text), comparer);
    return {};
  }
  const auto [key, comparison] = from_json_text<KeyedComparison>(request.text);
  View view;
  const Outcome outcome =
      comparer.compare(comparison, request.kind == MessageKind::compare_on_cpu ? Device::cpu : device,
                       keep_views && comparison.imaging ? &view : nullptr);
  if (!view.layers.empty()) write_view(kept_view_file(key), view);
  return to_json_text(outcome);
}

}  // namespace

void answer_requests(Device device, bool keep_views) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "epidwatch-work");
  std::signal(SIGINT, SIG_IGN);  // A terminal sends it to all. It is for the parent to act on.
  mallopt(M_MMAP_THRESHOLD, kept_bytes);
  mallopt(M_TRIM_THRESHOLD, 2 * kept_bytes);
  Comparer comparer;
  while (const auto request = receive_message(worker_descriptor, [] { return true; })) {
    try {
      send_message(worker_descriptor, {MessageKind::answer, answer(*request, device, keep_views, comparer)});
    } catch (const std::exception& fault) {
      send_message(worker_descriptor, {MessageKind::fault, fault.what()});
    }
  }
}

}  // namespace epidwatch
