#include <numeric>

#include "patterns/pattern.hpp"

namespace fabricmark {
namespace {

class Everyone final : public Pattern {
 public:
  explicit Everyone(Rank count) : ranks_(count) { std::iota(ranks_.begin(), ranks_.end(), 0); }
  std::span<const Rank> targets(Rank /*self*/) const override { return ranks_; }
  std::span<const Rank> sources(Rank /*self*/) const override { return ranks_; }

 private:
  Ranks ranks_;
};

std::unique_ptr<Pattern> lay_out(const Stage& stage) {
  return std::make_unique<Everyone>(stage.grid.size());
}

}  // namespace

extern const PatternKind all_to_all{
    .name = "all_to_all",
    .summary = "each endpoint sends to each endpoint of another host",
    .default_rails = Rails::all,
    .has_root = false,
    .has_senders = false,
    .lay_out = lay_out};

}  // namespace fabricmark
