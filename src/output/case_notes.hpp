#pragma once

#include <map>
#include <set>

#include "output/screen.hpp"
#include "output/text_lines.hpp"
#include "verdict/judgement.hpp"

namespace fabricmark {

/// Says below the table of cases why each did not pass, and what makes its figures doubtful. What
/// holds for several cases is said once.
class CaseNotes {
 public:
  void add(const TextLines& names, const CaseTally& tally, const Judgement& judgement);
  void print(const Screen& screen) const;

 private:
  struct Remark {
    std::string text;
    /// This is the verdict that it explains. A doubt about a figure has `pass`.
    Verdict verdict{};
    std::vector<int> cases{};
  };

  void note(const std::string& text, Verdict verdict, const CaseTally& tally);

  std::vector<Remark> remarks_;
  std::map<std::string, std::size_t> places_;
  std::vector<int> cases_with_idle_nics_;
  std::set<std::string> hosts_with_idle_nics_;
};

}  // namespace fabricmark
