#include "daemon/pages.h"

namespace epidwatch {

Pages::Pages(std::filesystem::path folder, const std::shared_ptr<const Setup>& setup,
             std::function<std::string()> faults)
    : folder_(std::move(folder)), faults_(std::move(faults)) {
  use(setup);
  url_ = server_->url();
}

Pages::~Pages() { closing_ = true; }

void Pages::use(const std::shared_ptr<const Setup>& setup) {
  const auto is_open = [this] { return !closing_; };
  // NOLINTNEXTLINE(modernize-make-shared): an aggregate that cannot be moved.
  edition_ = std::shared_ptr<Edition>(new Edition{setup, {folder_, setup->config, faults_, is_open}});
  if (server_ && certificate_ == setup->site_certificate) return;
  ReviewSettings settings = setup->config.review;
  // If any port would do, it is now the one that people know.
  if (!url_.empty() && settings.url.empty()) settings.port = std::stoi(url_.substr(url_.rfind(':') + 1));
  closing_ = true;
  server_.reset();
  closing_ = false;
  server_.emplace(settings, [this](const Request& request) { return respond(edition_.load()->site, request); });
  certificate_ = setup->site_certificate;
}

}  // namespace epidwatch
