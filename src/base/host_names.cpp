#include "base/host_names.hpp"

#include "base/ip_address.hpp"

namespace fabricmark {

Strings forms_of_name(const std::string& name) {
  if (const auto address = parse_address(name)) return {address->text()};
  Strings forms{lower_case(name)};
  while (forms.back().find('.') != std::string::npos)
    forms.push_back(forms.back().substr(0, forms.back().rfind('.')));
  return forms;
}

HostNames::HostNames(const std::vector<Strings>& hosts) {
  for (const Strings& names : hosts) add(names.at(0), names);
}

void HostNames::add(const std::string& host, const Strings& aliases) {
  const auto add_name = [&](const std::string& name, Fit fit) {
    const Strings forms = forms_of_name(name);
    for (const auto& form : forms) add_form(form, host, form == forms[0] ? fit : Fit::shortened);
  };
  add_name(host, Fit::own);
  for (const auto& alias : aliases) add_name(alias, Fit::alias);
}

void HostNames::add_form(const std::string& form, const std::string& host, Fit fit) {
  Holders& known = by_form_[form];
  const bool is_better = fit != known.fit && (fit == Fit::own || known.fit == Fit::shortened);
  if (known.hosts.empty() || is_better) known = {fit, {host}};
  // Two are enough to show that a name is ambiguous.
  if (fit == known.fit && known.hosts.size() == 1 && known.hosts[0] != host)
    known.hosts.push_back(host);
}

const Strings& HostNames::find(const std::string& name) const {
  static const Strings none;
  const Strings forms = forms_of_name(name);
  for (const auto& form : forms) {
    const auto found = by_form_.find(form);
    // A domain may be left out on either side, but not changed.
    if (found != by_form_.end() && (form == forms[0] || found->second.fit != Fit::shortened))
      return found->second.hosts;
  }
  return none;
}

std::string HostNames::own_name(const std::string& name) const {
  const Strings& hosts = find(name);
  return hosts.size() == 1 ? hosts[0] : name;
}

}  // namespace fabricmark
