#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "model/protocol.h"
#include "model/source.h"
#include "volume/device.h"

namespace epidwatch {

struct Peer {
  std::string address;   ///< An IP address.
  std::string ae_title;  ///< Empty for any.
};

struct DicomSettings {
  std::string address = "127.0.0.1";
  int port = 11112;
  std::string ae_title = "EPIDWATCH";
  std::vector<Peer> peers;  ///< With none, only this machine may connect.
  int max_associations = 64;
  std::chrono::seconds idle{60};
};

struct InboxSettings {
  std::filesystem::path path;  ///< Empty for the data folder's `inbox`.
  std::chrono::milliseconds settle{1000};
};

/// A source and how to tell it. Each selector that is not empty must fit.
struct SourceRule {
  std::string calling_ae, called_ae, folder;
  Source source;
};

enum class MailSecurity { starttls, tls, none };

struct MailSettings {
  std::string server;  ///< Empty if no mail is sent.
  int port = 587;
  MailSecurity security = MailSecurity::starttls;
  std::filesystem::path ca_file, password_file;
  std::string user, from;
  std::vector<std::string> to;
  std::chrono::milliseconds first_retry{10'000};
};

struct Config {
  Device device = Device::automatic;
  int threads = 0;
  std::chrono::milliseconds wait = std::chrono::hours(2);
  DicomSettings dicom;
  InboxSettings inbox;
  std::vector<SourceRule> sources;
  MailSettings mail;
  std::vector<Protocol> protocols;  ///< The first that fits a plan is used, else the standard one.
  std::vector<std::filesystem::path> models;
};

/// Throws InputError with the line and a suggestion.
Config load_config(const std::filesystem::path& file);

/// The source of an object sent by C-STORE.
Source source_of_peer(const Config& config, const std::string& calling_ae, const std::string& called_ae);
/// The source of a file in `folder`, which is relative to the inbox. The innermost folder that says anything decides.
Source source_of_folder(const Config& config, const std::filesystem::path& folder);

}  // namespace epidwatch
