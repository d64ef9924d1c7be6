// Tries the product's GPU code on one GPU, without MPI, HDF5 or a NIC. The CPU checks each result.
//
//   gpu_check [NUMBER]
//
// Exit status: 0 if all passed or was skipped, 1 if something failed, 3 without a GPU.

#include <fmt/core.h>
#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "base/columns.hpp"
#include "base/units.hpp"
#include "gpu/gpu_backend.hpp"
#include "gpu/gpu_validator.hpp"
#include "process/reference.hpp"

namespace fabricmark {
namespace {

constexpr std::int64_t size = 4 * mebibyte;
constexpr Nanos patience = 60 * second;
const Payload payload(7, 11);

struct Skipped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

class Checks {
 public:
  explicit Checks(const Gpu& gpu) : gpu_(gpu) {}

  std::string stamps() {
    for (const std::int64_t offset : {0, 4, 3}) {
      for (const std::int64_t length : {std::int64_t{1}, std::int64_t{1001}, size - 8}) {
        validator_.stream().fill(all_of(*first_), 0);
        validator_.stamp(all_of(*first_).subspan(offset, length), {payload});
        const auto fetched = fetch(*first_);
        require(!payload.find_mismatch(fetched.subspan(offset, length)) &&
                    fetched[offset + length] == std::byte{0},
                fmt::format("{} bytes at offset {} differ from the CPU's", length, offset));
      }
    }
    return "";
  }

  std::string checks() {
    for (const std::int64_t wrong : {std::int64_t{-1}, std::int64_t{0}, size / 3, size - 1}) {
      payload.stamp(all_of(*host_));
      if (wrong >= 0) host_->data()[wrong] ^= std::byte{0x10};
      if (wrong >= 0) host_->data()[size - 1] ^= std::byte{1};
      validator_.stream().copy(all_of(*first_), host_->data());
      const auto found = validator_.find_mismatch(all_of(*first_), {payload}).value_or(-1);
      require(found == wrong, fmt::format("found offset {} in place of {}", found, wrong));
    }
    return "";
  }

  std::string copies(Copier copier) {
    GpuStream& stream = validator_.stream();
    validator_.stamp(all_of(*first_), {payload});
    stream.fill(all_of(*second_), 0);
    stream.mark(0);
    if (copier == Copier::engine) stream.copy(all_of(*second_), first_->data());
    if (copier == Copier::kernel)
      stream.launch(Kernel::copy, {.data = second_->data(), .size = size, .source = first_->data()},
                    1);
    stream.mark(1);
    require(!payload.find_mismatch(fetch(*second_)), "the copy differs");
    require(stream.has_reached(1) && stream.between(0, 1) > 0, "it took no time");
    return format_figure(gigabits_per_second(size, to_seconds(stream.between(0, 1)))) + " Gb/s";
  }

  std::string exports() {
    if (!gpu_.info().exports_dma_buf) throw Skipped("the driver does not offer it");
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::span whole(first_->data(), size);
    for (const auto pages : {whole, whole.subspan(page, page)})
      require(static_cast<bool>(first_->export_dma_buf(pages, false)), "there is no descriptor");
    return "";
  }

  std::string flushes() const {
    if (!gpu_.info().flushes_writes) throw Skipped("the GPU does not offer it");
    gpu_.flush_writes();
    return "";
  }

  std::string reduces() {
    auto version = skip_without([] { return gpu_backend().collectives().version(); });
    const auto communicator =
        gpu_backend().collectives().join(gpu_backend().collectives().new_id(), 1, 0);
    const auto settle = [&] {
      for (const Nanos deadline = monotonic_now() + patience; !communicator->is_ready();)
        require(monotonic_now() < deadline, "NCCL did not get ready");
    };
    settle();
    const Content numbers{payload, 1, Content::own_part(0)};
    validator_.stamp(all_of(*first_), numbers);
    for (const Operation op : {Operation::all_reduce, Operation::all_gather, Operation::broadcast,
                               Operation::reduce_scatter, Operation::reduce, Operation::send}) {
      validator_.stream().fill(all_of(*second_), 0);
      const std::vector<Communicator::Transfer> to_itself{{true, 0, all_of(*first_)},
                                                          {false, 0, all_of(*second_)}};
      if (op == Operation::send) communicator->exchange(to_itself, validator_.stream());
      if (op != Operation::send)
        communicator->start(op, first_->data(), second_->data(), size, 0, validator_.stream());
      settle();
      const auto* floats = reinterpret_cast<const float*>(fetch(*second_).data());
      for (std::int64_t index = 0; index < size / 4; ++index) {
        if (floats[index] != numbers.number(index))
          require(false, fmt::format("{} gave a wrong element {}", name_of(op), index));
      }
    }
    return version;
  }

  std::string reads_clocks() const {
    const auto driver = skip_without([] { return gpu_backend().monitor().driver_version(); });
    const GpuReading reading = gpu_backend().monitor().read(gpu_.info().pci_address);
    require(reading.sm_mhz > 0, "it gives no clock");
    return fmt::format("driver {}, {} MHz", driver, *reading.sm_mhz);
  }

 private:
  static std::span<std::byte> all_of(const GpuBuffer& buffer) { return {buffer.data(), size}; }

  static std::string skip_without(std::string (*version)()) {
    try {
      return version();
    } catch (const GpuError& error) {
      throw Skipped(error.what());
    }
  }

  std::span<const std::byte> fetch(const GpuBuffer& buffer) {
    validator_.stream().copy(all_of(*host_), buffer.data());
    validator_.wait();
    return all_of(*host_);
  }

  const Gpu& gpu_;
  GpuValidator validator_{gpu_, 2, patience};
  std::unique_ptr<GpuBuffer> first_ = gpu_.allocate(size, BufferKind::device);
  std::unique_ptr<GpuBuffer> second_ = gpu_.allocate(size, BufferKind::device);
  std::unique_ptr<GpuBuffer> host_ = gpu_.allocate(size, BufferKind::pinned);
};

std::string check_process(const Gpu& gpu, const ProcessSettings& settings) {
  try {
    open_gpu_library(settings.kind);
  } catch (const GpuError& missing) {
    throw Skipped(missing.what());
  }
  const ProcessingRecord trial{
      .error = error_of_trial(*make_gpu_processor(settings, gpu, patience), settings)};
  auto remark = fmt::format("off by {:.1g}", trial.error);
  require(!trial.is_wrong(), remark);
  return remark;
}

int check_gpu(const Gpu& gpu) {
  fmt::print("{} at {}, {} {}\n", gpu.info().name, gpu.info().pci_address,
             gpu_vendor().runtime_name, gpu_backend().runtime().version());
  std::optional<Checks> checks;
  int status = 0;
  const auto run = [&](const char* name, auto&& check) {
    try {
      const std::string remark = check();
      fmt::print("pass  {}{}{}\n", name, remark.empty() ? "" : ": ", remark);
    } catch (const Skipped& reason) {
      fmt::print("skip  {}: {}\n", name, reason.what());
    } catch (const std::exception& error) {
      fmt::print("FAIL  {}: {}\n", name, error.what());
      status = 1;
    }
  };
  run("allocation", [&] {
    checks.emplace(gpu);
    return "";
  });
  if (!checks) return status;
  run("dma-buf export", [&] { return checks->exports(); });
  run("flush", [&] { return checks->flushes(); });
  run("stamp kernel", [&] { return checks->stamps(); });
  run("check kernel", [&] { return checks->checks(); });
  run("copy engine", [&] { return checks->copies(Copier::engine); });
  run("copy kernel", [&] { return checks->copies(Copier::kernel); });
  run("NCCL with one rank", [&] { return checks->reduces(); });
  run("FFTs", [&] { return check_process(gpu, {Process::fft, 1024}); });
  run("matrix product", [&] { return check_process(gpu, {Process::gemm, 256}); });
  run("NVML", [&] { return checks->reads_clocks(); });
  return status;
}

}  // namespace
}  // namespace fabricmark

int main(int count, char** arguments) {
  using namespace fabricmark;
  try {
    const auto number = whole_number(count > 1 ? arguments[1] : "0");
    if (count > 2 || !number || *number >= std::ssize(list_gpus()))
      throw InputError("usage: gpu_check [NUMBER], where NUMBER is CUDA's for a GPU");
    return check_gpu(open_gpu(static_cast<int>(*number)));
  } catch (const std::exception& error) {
    print_error(error.what());
    return static_cast<int>(status_of(error));
  }
}
