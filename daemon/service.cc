#include "daemon/service.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include <csignal>
#include <cstdlib>

#include "daemon/alerts/mailer.h"
#include "daemon/alerts/rounds.h"
#include "daemon/intake/inbox.h"
#include "daemon/intake/listener.h"
#include "daemon/loop.h"
#include "daemon/pipeline.h"
#include "daemon/review/report.h"
#include "daemon/review/site/site.h"
#include "model/digest.h"
#include "model/log.h"
#include "model/serial.h"

namespace epidwatch {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_silence = 30s, inbox_grace = 5s, picture_patience = 15s;
/// Changed limits or models judge again the patients whose treatment data arrived within this time.
constexpr std::chrono::days under_treatment{14};

/// Returns the signals that end the service. They stay blocked in all threads, and are waited for.
sigset_t take_over_signals() {
  for (const int ignored : {SIGPIPE, SIGIO, SIGXFSZ}) std::signal(ignored, SIG_IGN);
  sigset_t ending;
  sigemptyset(&ending);
  sigaddset(&ending, SIGTERM);
  sigaddset(&ending, SIGINT);
  pthread_sigmask(SIG_BLOCK, &ending, nullptr);
  return ending;
}

void review_if_rules_changed(Transaction& transaction, const Rules& rules) {
  std::string text = to_json_text(rules.protocols) + std::to_string(rules.wait.count());
  for (const CommissionedModel& model : rules.models) text += model.source.digest;
  const std::string digest = digest_of(text);
  if (exchange_setting(transaction, "rules", digest) != digest)
    add_to_agenda_if_received_since(transaction, now() - under_treatment);
}

/// The daemon's parts, in the order in which they depend on each other.
class Service {
 public:
  Service(const std::filesystem::path& data_folder, const Config& config)
      : rules_(make_rules(config)),
        store_(data_folder),
        database_(store_.folder(), Database::Open::or_create),
        index_(database_, rules_, store_.folder(), index_loop_.pulse()),
        compute_(database_, rules_, config, store_.folder(), true, compute_loop_.pulse()),
        site_{store_.folder(), config, [this] { return is_making_progress(); }, [this] { return !stopping_; }},
        pages_(config.review, [this](const Request& request) { return respond(site_, request); }),
        mailer_(make_mailer(config.mail)),
        intake_{config, store_, database_, [this] { index_loop_.wake(); }},
        inbox_(intake_),
        listener_(std::in_place, intake_) {
    database_.change([&](Transaction& transaction) { review_if_rules_changed(transaction, rules_); });
    index_loop_.start([this] { return index(); });
    compute_loop_.start([this] { return compute(); });
    rounds_loop_.start([this, &config] { return rounds(config); });
    mail_loop_.start([this] { return mailer_ ? mailer_->step() : std::nullopt; });
    inbox_loop_.start([this] {
      inbox_.step(inbox_loop_.pulse());
      return now();
    });
    if (!mailer_) log_error("no mail server is configured, so alerts are only stored; they are sent once one is");
    log_info(fmt::format("ready: AE title {} on {} port {}, pages at {}, inbox {}", config.dicom.ae_title,
                         config.dicom.address, listener_->port(), pages_.url(), inbox_.folder().string()));
  }

  ~Service() {
    stopping_ = true;
    for (Loop* loop : {&inbox_loop_, &index_loop_, &compute_loop_, &mail_loop_, &rounds_loop_}) loop->stop();
    listener_.reset();
    for (Loop* loop : {&index_loop_, &compute_loop_, &mail_loop_, &rounds_loop_}) loop->join();
    // A thread on a dead network share never returns. All that was acknowledged is on disk already.
    while (!inbox_loop_.has_ended()) {
      if (inbox_loop_.silence() > inbox_grace) std::_Exit(0);
      std::this_thread::sleep_for(10ms);
    }
    inbox_loop_.join();
  }

  /// The inbox is left out, since a restart would not bring a share back.
  bool is_making_progress() const {
    return std::max({index_loop_.silence(), compute_loop_.silence(), mail_loop_.silence()}) < longest_silence;
  }

 private:
  std::unique_ptr<Mailer> make_mailer(const MailSettings& settings) {
    if (settings.server.empty()) return nullptr;
    const auto illustrate = [this](FractionId fraction) {
      return worst_slice_picture({database_, store_.folder(), mail_loop_.pulse(), picture_patience}, fraction);
    };
    return std::make_unique<Mailer>(database_, settings, pages_.url(), illustrate, mail_loop_.pulse());
  }

  /// Rounds are made every minute, and sooner after a new measurement.
  std::optional<Time> rounds(const Config& config) {
    const auto since = std::chrono::steady_clock::now() - last_rounds_;
    if (since < 1min && (since < 3s || !measured_)) return {};
    measured_ = false;
    database_.change([&](Transaction& transaction) { make_rounds(transaction, config, store_.folder(), now()); });
    last_rounds_ = std::chrono::steady_clock::now();
    prune_cache(store_.folder());
    return {};
  }

  std::optional<Time> index() {
    const bool more_to_read = index_.read_objects();
    const std::optional<Time> next = index_.review();
    compute_loop_.wake();
    mail_loop_.wake();
    return more_to_read ? now() : next;
  }

  std::optional<Time> compute() {
    const std::optional<Time> next = compute_.step();
    if (next) measured_ = true;
    mail_loop_.wake();
    return next;
  }

  Loop index_loop_{"indexing"}, compute_loop_{"computing"}, mail_loop_{"mail"}, rounds_loop_{"rounds"},
      inbox_loop_{"inbox"};
  std::atomic<bool> stopping_ = false, measured_ = false;
  std::chrono::steady_clock::time_point last_rounds_ = std::chrono::steady_clock::now() - 1min;
  Rules rules_;
  ObjectStore store_;
  Database database_;
  IndexStage index_;
  ComputeStage compute_;
  Site site_;
  HttpServer pages_;
  std::unique_ptr<Mailer> mailer_;
  Intake intake_;
  Inbox inbox_;
  std::optional<Listener> listener_;
};

}  // namespace

void run_service(const std::filesystem::path& data_folder, const Config& config) {
  umask(077);
  start_log();
  const sigset_t ending = take_over_signals();
  const Service service(data_folder, config);
  sd_notify(0, "READY=1");
  const timespec second{1, 0};
  while (sigtimedwait(&ending, nullptr, &second) < 0) {
    if (service.is_making_progress()) sd_notify(0, "WATCHDOG=1");
  }
  sd_notify(0, "STOPPING=1");
  log_info("stopping");
}

}  // namespace epidwatch
