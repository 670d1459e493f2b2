#!/usr/bin/env bash
# Times the plain network in stock TensorRT, with transfers, and then pvpp on the same GPU.
#
#   bench/scripts/peers/trtexec.sh FP32_ONNX BUNDLE FOOTAGE
#
# `campaign.py --keep FOLDER` leaves the plain graph. trtexec's figures leave out normalization and
# the arg max, which pvpp's "crop to map" includes. Its INT8 is uncalibrated: a time, with no accuracy.
set -euo pipefail
graph="$1" bundle="$2" footage="$3"
PATH="$PATH:/usr/src/tensorrt/bin" # Where JetPack puts it.

help=$(trtexec --help)
time_with() {
  printf '\ntrtexec %s\n' "$*"
  trtexec --onnx="$graph" --warmUp=2000 --duration=10 "$@" | grep -E '\] Latency:'
}

if [[ $help == *--includeDataTransfers* ]]; then
  # TensorRT 11 has no flags for precision: a graph brings its own types.
  time_with --includeDataTransfers
  half="$(mktemp -d)/fp16.onnx"
  python -m modelopt.onnx.autocast --onnx_path "$graph" --output_path "$half"
  graph="$half" time_with --includeDataTransfers
else
  time_with --useCudaGraph
  time_with --useCudaGraph --fp16
  time_with --useCudaGraph --fp16 --int8
fi
pvpp-bench "$bundle" --backend tensorrt --data "$footage"
