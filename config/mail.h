#pragma once

#include "config/config.h"
#include "config/yaml.h"

namespace epidwatch {

MailSettings read_mail(const Yaml& mail);

}  // namespace epidwatch
