#!/usr/bin/env bash
# Every CUDA test and timing, from a checkout with the libraries of .[dev]:  benchmarks/cuda.sh [FOLDER [STAGE...]]
# Reports go to FOLDER. The stages are tests, speed and breadth, which is the default, and results.
set -u
cd "$(dirname "$0")/.."
out=${1:-cuda-report}
stages=${*:2}
mkdir -p "$out"
status=0
report() {
    local name=$1
    shift
    "$@" 2>&1 | tee "$out/$name.txt"
    [ "${PIPESTATUS[0]}" -eq 0 ] || status=1
}
zoo() { python -m suite.cli "$@"; }
time_on_gpu() { for script in "$@"; do report "$script" python -m "benchmarks.$script" --device cuda; done; }

stage_tests() {
    report doctor zoo doctor --device cuda
    report tests python -m pytest -q -m cuda
}
stage_speed() {
    time_on_gpu epoch inference mamba_step harness training_step
}
stage_breadth() {
    time_on_gpu components sizes
    report main-job zoo bench --hrrp conformer --pc dgcnn --fuse bica --device cuda --optimize --results "$out/runs"
    report sweep zoo run msdp-table8 --data pec3 --protocol quick --seeds 1 --device cuda --jobs 2 --results "$out/runs"
}
# Trains what results/ lacks and measures every row. It can be stopped and started again.
stage_results() {
    for name in pec3 robust ships8 papers; do
        report "results-$name" zoo run "results/suites/$name.toml" --device cuda --jobs 8
    done
    report results-stress python -m results.stress
    report results-costs zoo profile --results results/runs --device cuda
}

for stage in ${stages:-tests speed breadth}; do "stage_$stage" || status=1; done
exit $status
