#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "config/values.h"
#include "daemon/review/site/visit.h"
#include "model/digest.h"
#include "storage/staff.h"
#include "volume/number_text.h"

namespace epidwatch {
namespace {

constexpr std::chrono::hours longest_login{12};

/// Only a path on this site, so that a link cannot lead from the login to another.
std::string local_path(const std::string& wanted) {
  return wanted.starts_with('/') && !wanted.starts_with("//") && is_plain(wanted, "\\ ") ? wanted : "/";
}

Response login_form(Visit& visit, int status, const std::string& next, const std::string& message) {
  const bool nobody = visit.database.look(all_accounts).empty();
  Response response =
      render_page(visit, "login", "Log in", {{"next", local_path(next)}, {"message", message}, {"nobody", nobody}});
  response.status = status;
  return response;
}

Response with_cookie(Response response, const Visit& visit, const std::string& token) {
  const ReviewSettings& settings = visit.site.config.review;
  const bool secure = !settings.certificate.empty() || settings.url.starts_with("https:");
  // Lax, so that the link in a mail finds the login that is there.
  response.headers["Set-Cookie"] = fmt::format("epidwatch={}; Path=/; HttpOnly; SameSite=Lax{}{}", token,
                                               secure ? "; Secure" : "", token.empty() ? "; Max-Age=0" : "");
  return response;
}

}  // namespace

Response login_page(Visit& visit) { return login_form(visit, 200, visit.request.query["next"], ""); }

Response log_in(Visit& visit) {
  const Fields& form = visit.request.form;
  const std::string name(trimmed(form["user"])), key = digest_of(upper_case(name));
  std::chrono::seconds wait = visit.site.by_address.attempt(visit.request.address, Throttle::Clock::now());
  if (wait.count() == 0) wait = visit.site.by_account.attempt(key, Throttle::Clock::now());
  if (wait.count() > 0)
    return login_form(visit, 429, form["next"], fmt::format("Too many attempts. Try again in {} s.", wait.count()));

  const Account account = visit.database.look([&](Transaction& transaction) { return find_account(transaction, name); })
                              .value_or(Account{});
  const bool fits = password_fits(form["password"], account.password_hash);
  const std::string token = random_token();
  visit.database.change([&](Transaction& transaction) {
    // An unknown name is not recorded: it is often a password, typed into the wrong box.
    add_audit_entry(transaction,
                    {now(), {account.name, visit.request.address}, fits ? "logged in" : "failed to log in"});
    if (fits) add_login(transaction, digest_of(token), account.name, Client::browser, now() + longest_login);
  });
  if (!fits) return login_form(visit, 401, form["next"], "The name or the password is wrong.");
  visit.site.by_account.forgive(key);
  visit.site.by_address.forgive(visit.request.address);
  return with_cookie(redirect_to(local_path(form["next"])), visit, token);
}

Response log_out(Visit& visit) {
  visit.database.change([&](Transaction& transaction) { remove_login(transaction, digest_of(visit.token)); });
  return with_cookie(redirect_to("/login"), visit, "");
}

}  // namespace epidwatch
