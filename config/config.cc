#include "config/config.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "config/protocols.h"
#include "config/yaml.h"

namespace epidwatch {
namespace {

std::chrono::milliseconds milliseconds(double seconds) {
  return std::chrono::milliseconds(std::int64_t(seconds * 1000));
}

bool is_plain(const std::string& text, std::string_view forbidden) {
  return std::ranges::all_of(
      text, [&](unsigned char c) { return c >= ' ' && c < 0x7f && forbidden.find(char(c)) == std::string_view::npos; });
}

std::string read_ae_title(const Yaml& value) {
  std::string title = value.text();
  if (title.size() > 16 || !is_plain(title, "\\")) {
    value.refuse(fmt::format("'{}' is no AE title; use up to 16 ASCII characters", title));
  }
  return title;
}

std::string read_ip_address(const Yaml& value) {
  std::string address = value.text();
  std::array<char, sizeof(in6_addr)> binary{};
  if (inet_pton(AF_INET, address.c_str(), binary.data()) != 1 &&
      inet_pton(AF_INET6, address.c_str(), binary.data()) != 1) {
    value.refuse(fmt::format("'{}' is no IP address; write one such as 127.0.0.1", address));
  }
  return address;
}

bool is_loopback(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
  return host == "::1" || host == "localhost";
}

std::string read_mail_address(const Yaml& value) {
  std::string address = value.text();
  if (std::ranges::count(address, '@') != 1 || address.front() == '@' || address.back() == '@' ||
      !is_plain(address, " ,;<>\"()")) {
    value.refuse(fmt::format("'{}' is not one mail address; write a@example.org, or a list [a@..., b@...]", address));
  }
  return address;
}

std::filesystem::path existing_file(const Yaml& value, const std::filesystem::path& file) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(file, error)) value.refuse(fmt::format("{} is not a file", file.string()));
  return file;
}

DicomSettings read_dicom(const Yaml& dicom) {
  dicom.keys({"address", "port", "ae_title", "peers", "max_associations", "idle_seconds"});
  DicomSettings settings;
  if (const auto value = dicom.find("address")) settings.address = read_ip_address(*value);
  if (const auto value = dicom.find("port")) settings.port = value->integer(0, 65535);
  if (const auto value = dicom.find("ae_title")) settings.ae_title = read_ae_title(*value);
  if (const auto value = dicom.find("max_associations")) settings.max_associations = value->integer(1, 256);
  if (const auto value = dicom.find("idle_seconds")) settings.idle = std::chrono::seconds(value->integer(1, 3600));
  if (const auto peers = dicom.find("peers")) {
    for (const Yaml& peer : peers->items()) {
      peer.keys({"address", "ae_title"});
      const auto title = peer.find("ae_title");
      settings.peers.push_back({read_ip_address(peer.at("address")), title ? read_ae_title(*title) : ""});
    }
  }
  if (settings.peers.empty() && !is_loopback(settings.address)) {
    dicom.at("address").refuse("other machines could reach this address; list those allowed under 'peers'");
  }
  return settings;
}

InboxSettings read_inbox(const Yaml& inbox) {
  inbox.keys({"path", "settle_seconds"});
  InboxSettings settings;
  if (const auto value = inbox.find("path")) settings.path = value->path();
  if (const auto value = inbox.find("settle_seconds")) settings.settle = milliseconds(value->number(0.05, 3600));
  return settings;
}

SourceRule read_source(const Yaml& entry) {
  entry.keys({"calling_ae", "called_ae", "folder", "role", "time", "whole_course", "own_image_frames", "machine"});
  SourceRule rule;
  if (const auto value = entry.find("calling_ae")) rule.calling_ae = read_ae_title(*value);
  if (const auto value = entry.find("called_ae")) rule.called_ae = read_ae_title(*value);
  if (const auto value = entry.find("folder")) {
    rule.folder = value->text();
    if (rule.folder.find('/') != std::string::npos) value->refuse("give the name of one folder, without '/'");
  }
  if (rule.folder.empty() == (rule.calling_ae.empty() && rule.called_ae.empty())) {
    entry.refuse("give either 'folder', or 'calling_ae', 'called_ae' or both");
  }
  Source& source = rule.source;
  if (const auto value = entry.find("role")) source.role = Role(value->choice({"auto", "planned", "delivered", "qa"}));
  if (const auto value = entry.find("time")) {
    source.time = TimeAttribute(value->choice({"auto", "acquisition", "content", "series", "creation"}));
  }
  if (const auto value = entry.find("whole_course")) source.whole_course = value->boolean();
  if (const auto value = entry.find("own_image_frames")) source.own_image_frames = value->boolean();
  if (const auto value = entry.find("machine")) source.machine = value->text();
  return rule;
}

/// Under systemd, a bare name is that of a credential.
std::filesystem::path read_password_file(const Yaml& value) {
  const char* credentials = std::getenv("CREDENTIALS_DIRECTORY");
  return existing_file(value, credentials ? credentials / std::filesystem::path(value.text()) : value.path());
}

MailSettings read_mail(const Yaml& mail) {
  mail.keys({"server", "port", "security", "ca_file", "user", "password_file", "from", "to", "retry_seconds"});
  MailSettings settings{.server = mail.at("server").text(), .from = read_mail_address(mail.at("from"))};
  if (!is_plain(settings.server, " /@?#") || std::ranges::count(settings.server, ':') == 1) {
    mail.at("server").refuse("give only the host's name or address; the port goes under 'port'");
  }
  for (const Yaml& item : mail.at("to").items()) settings.to.push_back(read_mail_address(item));
  if (settings.to.empty()) mail.at("to").refuse("names nobody; give a mail address");
  if (const auto value = mail.find("security")) {
    settings.security = MailSecurity(value->choice({"starttls", "tls", "none"}));
  }
  settings.port = std::array{587, 465, 25}.at(std::size_t(settings.security));
  if (const auto value = mail.find("port")) settings.port = value->integer(1, 65535);
  if (const auto value = mail.find("ca_file")) settings.ca_file = existing_file(*value, value->path());
  if (const auto value = mail.find("retry_seconds")) settings.first_retry = milliseconds(value->number(0.1, 900));
  if (mail.find("user") || mail.find("password_file")) {
    settings.user = mail.at("user").text();
    settings.password_file = read_password_file(mail.at("password_file"));
    if (settings.security == MailSecurity::none && !is_loopback(settings.server)) {
      mail.at("security").refuse("the password would cross the network in the clear; use starttls or tls");
    }
  }
  return settings;
}

}  // namespace

Config load_config(const std::filesystem::path& file) {
  const Yaml root = Yaml::load(file);
  root.keys({"device", "threads", "wait_minutes", "dicom", "inbox", "sources", "mail", "protocols", "models"});
  Config config;
  if (const auto value = root.find("device")) config.device = Device(value->choice({"auto", "cpu", "cuda"}));
  if (const auto value = root.find("threads")) config.threads = value->integer(0, 1024);
  if (const auto value = root.find("wait_minutes")) config.wait = milliseconds(60 * value->number(0, 10080));
  if (const auto section = root.find("dicom")) config.dicom = read_dicom(*section);
  if (const auto section = root.find("inbox")) config.inbox = read_inbox(*section);
  if (const auto section = root.find("mail")) config.mail = read_mail(*section);
  if (const auto list = root.find("protocols")) config.protocols = read_protocols(*list);
  if (const auto list = root.find("sources")) {
    for (const Yaml& entry : list->items()) config.sources.push_back(read_source(entry));
  }
  if (const auto list = root.find("models")) {
    for (const Yaml& entry : list->items()) config.models.push_back(existing_file(entry, entry.path()));
  }
  return config;
}

}  // namespace epidwatch
