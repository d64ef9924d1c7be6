// Stand-ins for cuFFT and cuBLAS, which compute by the textbook on the stream's thread.
//
//   STANDIN_MATH_MS=N        a call takes so long, in real time
//   STANDIN_WRONG_FROM=N     from that call of a process on, counted from 0, one output is off by 1

#include <cublas_v2.h>
#include <cufft.h>

#include <complex>
#include <deque>
#include <mutex>
#include <numbers>
#include <thread>
#include <vector>

#include "stand_in.hpp"

using namespace stand_in;

struct cublasContext {
  cudaStream_t stream = nullptr;
};

namespace {

struct FftPlan {
  int length;
  int count;
  cudaStream_t stream = nullptr;
};

std::mutex plans_mutex;
std::deque<FftPlan> plans;

FftPlan& plan_of(cufftHandle handle) {
  const std::lock_guard guard(plans_mutex);
  return plans.at(handle);
}

template <class T>
T* on_gpu(const void* address, std::size_t count) {
  demand(owner_of(address) == current_gpu(), "an operand lies in the memory of the thread's GPU");
  return reinterpret_cast<T*>(alias_of(address, count * sizeof(T)));
}

void compute(cudaStream_t stream, float* one_output, std::function<void()> work) {
  enqueue(stream, [one_output, work = std::move(work)] {
    static std::atomic<long> calls = 0;
    std::this_thread::sleep_for(std::chrono::milliseconds(number("MATH_MS")));
    work();
    if (calls++ >= number("WRONG_FROM", LONG_MAX)) *one_output += 1;
    return 0;
  });
}

using Complex = std::complex<float>;

/// `roots` has those of the whole length, and every `stride`th is one of this part.
void fft(const Complex* input, Complex* output, std::size_t length, std::size_t stride,
         const std::vector<Complex>& roots) {
  if (length == 1) {
    *output = *input;
    return;
  }
  const std::size_t half = length / 2;
  fft(input, output, half, 2 * stride, roots);
  fft(input + stride, output + half, half, 2 * stride, roots);
  for (std::size_t index = 0; index < half; ++index) {
    const Complex odd = roots[index * stride] * output[half + index];
    output[half + index] = output[index] - odd;
    output[index] += odd;
  }
}

}  // namespace

cufftResult cufftPlan1d(cufftHandle* plan, int nx, cufftType type, int batch) {
  current_gpu();
  demand(type == CUFFT_C2C && (nx & (nx - 1)) == 0, "the stand-in has only complex powers of two");
  const std::lock_guard guard(plans_mutex);
  *plan = static_cast<cufftHandle>(plans.size());
  plans.push_back({nx, batch});
  return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream) {
  plan_of(plan).stream = stream;
  return CUFFT_SUCCESS;
}

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex* idata, cufftComplex* odata,
                         int direction) {
  const FftPlan its = plan_of(plan);
  const auto length = static_cast<std::size_t>(its.length);
  const std::size_t all = length * its.count;
  const auto* input = on_gpu<Complex>(idata, all);
  auto* output = on_gpu<Complex>(odata, all);
  compute(its.stream, reinterpret_cast<float*>(output + all / 2), [=] {
    std::vector<Complex> roots(length);
    for (std::size_t index = 0; index < length; ++index)
      roots[index] = std::polar(
          1.0, direction * 2 * std::numbers::pi * static_cast<double>(index) / its.length);
    for (std::size_t first = 0; first < all; first += length)
      fft(input + first, output + first, length, 1, roots);
  });
  return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle /*plan*/) { return CUFFT_SUCCESS; }

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  current_gpu();
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t streamId) {
  handle->stream = streamId;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm_v2(cublasHandle_t handle, cublasOperation_t transa,
                              cublasOperation_t transb, int m, int n, int k, const float* alpha,
                              const float* A, int lda, const float* B, int ldb, const float* beta,
                              float* C, int ldc) {
  demand(transa == CUBLAS_OP_N && transb == CUBLAS_OP_N && *alpha == 1 && *beta == 0 && m == n &&
             n == k && lda == n && ldb == n && ldc == n,
         "the stand-in has only plain products of square matrices");
  const auto side = static_cast<std::size_t>(n);
  const auto* left = on_gpu<float>(A, side * side);
  const auto* right = on_gpu<float>(B, side * side);
  auto* output = on_gpu<float>(C, side * side);
  compute(handle->stream, output + side, [=] {
    std::fill_n(output, side * side, 0);
    for (std::size_t column = 0; column < side; ++column) {
      for (std::size_t term = 0; term < side; ++term) {
        for (std::size_t row = 0; row < side; ++row)
          output[column * side + row] += left[term * side + row] * right[column * side + term];
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}
