#pragma once

#include <map>

#include "base/text.hpp"

namespace fabricmark {

/// The forms in which a name is compared: in lower case, and then with less and less of its domain.
/// An address has one form.
Strings forms_of_name(const std::string& name);

/// Finds hosts by their own names, their aliases and their addresses, with or without a domain.
class HostNames {
 public:
  HostNames() = default;
  /// Each list has a host's own name, and then its others.
  explicit HostNames(const std::vector<Strings>& hosts);

  /// A host may be added again, with more aliases.
  void add(const std::string& host, const Strings& aliases = {});

  /// The own name of the host that `name` fits best, or of two if several fit equally well.
  const Strings& find(const std::string& name) const;
  /// The own name of the one host that `name` fits, or else `name` itself.
  std::string own_name(const std::string& name) const;

 private:
  enum class Fit { own, alias, shortened };
  struct Holders {
    Fit fit{};
    Strings hosts;
  };

  void add_form(const std::string& form, const std::string& host, Fit fit);

  std::map<std::string, Holders> by_form_;
};

}  // namespace fabricmark
