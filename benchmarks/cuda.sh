#!/usr/bin/env bash
# Every CUDA test and timing. Run it in a checkout installed with .[dev]; reports go to the folder $1.
set -u
cd "$(dirname "$0")/.."
out=${1:-cuda-report}
mkdir -p "$out"
status=0
report() {
    local name=$1
    shift
    "$@" 2>&1 | tee "$out/$name.txt"
    [ "${PIPESTATUS[0]}" -eq 0 ] || status=1
}
zoo() { python -m suite.cli "$@"; }

report doctor zoo doctor --device cuda
report tests python -m pytest -q -k "cuda or gpu"
report training-step python -m benchmarks.training_step --device cuda
report inference python -m benchmarks.inference --device cuda
report epoch python -m benchmarks.epoch --device cuda
report harness python -m benchmarks.harness --device cuda
report components python -m benchmarks.components --device cuda
report sizes python -m benchmarks.sizes --device cuda
report mamba-step python -m benchmarks.mamba_step --device cuda
report main-job zoo bench --hrrp conformer --pc dgcnn --fuse bica --device cuda --results "$out/runs"
report sweep zoo run msdp-table8 --data pec3 --protocol quick --seeds 1 --device cuda --jobs 2 --results "$out/runs"
exit $status
