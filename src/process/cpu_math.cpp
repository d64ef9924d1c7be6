// FFTW and OpenBLAS, each on the calling thread alone.

#include "base/library.hpp"
#include "process/processor.hpp"

#ifdef FABRICMARK_HAS_CPU_MATH
#include <cblas.h>
#include <fftw3.h>

namespace fabricmark {
namespace {

struct Fftw {
  Library<> library{"libfftw3f.so.3", "install FFTW (libfftw3-single3, fftw-libs-single)"};
  LIBRARY_FUNCTION(library, fftwf_plan_many_dft);
  LIBRARY_FUNCTION(library, fftwf_execute_dft);
  LIBRARY_FUNCTION(library, fftwf_destroy_plan);
};

struct OpenBlas {
  OpenBlas() { library.require<void (*)(int)>("openblas_set_num_threads")(1); }

  Library<> library{"libopenblas.so.0", "install OpenBLAS (libopenblas0-serial, openblas-serial)"};
  LIBRARY_FUNCTION(library, cblas_sgemm);
};

template <class Functions>
const Functions& opened() {
  static const Functions functions;
  return functions;
}

fftwf_complex* as_complex(float* floats) { return reinterpret_cast<fftwf_complex*>(floats); }

class FftwPlan final : public Transform {
 public:
  /// A measured plan would differ from run to run, and take seconds.
  FftwPlan(int size, int count, float* input, float* output)
      : plan_(fftw_.fftwf_plan_many_dft(1, &size, count, as_complex(input), nullptr, 1, size,
                                        as_complex(output), nullptr, 1, size, FFTW_FORWARD,
                                        FFTW_ESTIMATE)) {}
  FftwPlan(const FftwPlan&) = delete;
  FftwPlan& operator=(const FftwPlan&) = delete;
  ~FftwPlan() override { fftw_.fftwf_destroy_plan(plan_); }

  void run(float* input, const float* /*weights*/, float* output) override {
    fftw_.fftwf_execute_dft(plan_, as_complex(input), as_complex(output));
  }

 private:
  const Fftw& fftw_ = opened<Fftw>();
  fftwf_plan plan_;
};

class BlasProduct final : public Transform {
 public:
  explicit BlasProduct(int side) : side_(side) {}

  void run(float* input, const float* weights, float* output) override {
    blas_.cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, side_, side_, side_, 1, input,
                      side_, weights, side_, 0, output, side_);
  }

 private:
  const OpenBlas& blas_ = opened<OpenBlas>();
  int side_;
};

}  // namespace

std::string open_cpu_library(Process kind) {
  if (kind == Process::fft) {
    opened<Fftw>();
    return "FFTW";
  }
  opened<OpenBlas>();
  return "OpenBLAS";
}

std::unique_ptr<Transform> plan_on_cpu(const ProcessSettings& settings, float* input,
                                       float* output) {
  const auto size = static_cast<int>(settings.size);
  if (settings.kind == Process::gemm) return std::make_unique<BlasProduct>(size);
  return std::make_unique<FftwPlan>(size, static_cast<int>(settings.ffts_in_unit()), input, output);
}

}  // namespace fabricmark

#else

namespace fabricmark {

std::string open_cpu_library(Process /*kind*/) {
  throw RunError(
      "this build cannot process data in host memory; build it again where CMake finds fftw3.h and "
      "cblas.h");
}

std::unique_ptr<Transform> plan_on_cpu(const ProcessSettings& settings, float* /*input*/,
                                       float* /*output*/) {
  open_cpu_library(settings.kind);
  return nullptr;
}

}  // namespace fabricmark
#endif
