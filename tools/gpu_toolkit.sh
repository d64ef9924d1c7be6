# shellcheck shell=bash disable=SC2034,SC2154 # ./dev sets python and reads gpu_prefixes
# Takes what the GPU code needs to compile, where this machine lacks it, from NVIDIA's own Python
# packages. Nothing is installed outside the cache folder.

gpu_cache=${XDG_CACHE_HOME:-$HOME/.cache}/fabricmark-gpu
gpu_prefixes="$gpu_cache/nvidia/cu13;$gpu_cache/nvidia/nccl"

system_nvcc() { PATH=${CUDA_HOME:+$CUDA_HOME/bin:}$PATH:/usr/local/cuda/bin command -v nvcc; }

has_gpu_header() { # NAME
  local nvcc folder
  nvcc=$(realpath "$(system_nvcc || echo /usr/bin/nvcc)")
  for folder in "${nvcc%/bin/nvcc}" /usr "${NCCL_HOME:-/usr}" "$gpu_cache"/nvidia/{cu13,nccl}; do
    [ -f "$folder/include/$1" ] && return
  done
  return 1
}

fetch_gpu_toolkit() {
  local wanted=()
  if ! system_nvcc >/dev/null && [ ! -x "$gpu_cache/nvidia/cu13/bin/nvcc" ]; then
    wanted+=(nvidia-{cuda-nvcc,cuda-crt,nvvm}"==13.0.88" nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85)
  fi
  has_gpu_header nccl.h || wanted+=(nvidia-nccl-cu13==2.28.9)
  has_gpu_header nvml.h || wanted+=(nvidia-nvml-dev==13.0.87)
  has_gpu_header cufft.h || wanted+=(nvidia-cufft==12.0.0.61)
  has_gpu_header cublas_api.h || wanted+=(nvidia-cublas==13.1.0.3)
  [ ${#wanted[@]} != 0 ] || return 0
  say "fetching into $gpu_cache: ${wanted[*]}"
  install_missing python3-venv
  "$python" -m venv "$gpu_cache/venv" &&
    "$gpu_cache/venv/bin/pip" install --quiet --no-deps --upgrade --target "$gpu_cache/new" "${wanted[@]}" &&
    cp -r "$gpu_cache/new/nvidia" "$gpu_cache" && rm -r "$gpu_cache/new" && return
  say "that failed, so the build will lack some or all of its GPU support"
}
