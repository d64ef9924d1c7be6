#include "output/gpu_check_text.hpp"

#include <fmt/core.h>

namespace fabricmark {
namespace {

constexpr const char* to_do_without_gpus = "to accept hosts without their GPUs, set gpu_count to 0";

std::string gpu_shortfall(const GpuCheck& check) {
  const auto others = join(check.lacking);
  if (check.kind == FindingKind::missing_gpu)
    return fmt::format("it has {}, not {}{}", counted(check.count, "GPU"), check.expected,
                       others.empty() ? "" : ", and none at " + others);
  if (check.count >= check.expected) return "a rank cannot use its GPU";
  return fmt::format("CUDA offers {} of its {}{}", check.count, counted(check.expected, "GPU"),
                     others.empty() ? "" : ", and not " + others);
}

std::string gpu_remedy(const GpuCheck& check) {
  if (!check.withheld.empty() ||
      (check.kind == FindingKind::unusable_gpu && check.outcome == Verdict::warn))
    return fmt::format(
        "give the job all GPUs of each host, whole and idle, as with --gpus-per-node under Slurm, "
        "and see nvidia-smi inside it; {}",
        to_do_without_gpus);
  if (check.kind == FindingKind::unusable_gpu)
    return "see nvidia-smi there, the kernel log for an Xid, and the driver and libraries";
  return "see `lspci -d 10de:` there and the kernel log for an Xid, then power-cycle "
         "it or reseat the GPU; if it is built so, state the number with gpu_count";
}

}  // namespace

CheckWords describe_gpu_check(const GpuCheck& check) {
  if (check.outcome == Verdict::pass) return {counted(check.count, "GPU")};
  Strings clauses{gpu_shortfall(check), check.withheld, check.problem};
  std::erase(clauses, "");
  return {join(clauses, "; "), gpu_remedy(check)};
}

CheckWords describe_missed_gpu_test(const std::string& test, const std::string& cause,
                                    const std::string& example) {
  return {example.empty()
              ? fmt::format("it could not take part in \"{}\": {}", test, cause)
              : fmt::format("no host could take part in \"{}\"; {}: {}", test, example, cause),
          fmt::format("see `fabricmark devices` there; {}", to_do_without_gpus)};
}

}  // namespace fabricmark
