#!/usr/bin/env bash
# Every CUDA test and timing, from a checkout with the libraries of .[dev]:  benchmarks/cuda.sh [FOLDER [STAGE...]]
#
# The stages are tests, latencies, speed, breadth and results. The first four are the default. Each stops after
# STAGE_SECONDS, and when started again goes on from there: a step with a report in FOLDER is not run twice.
# REHEARSE=1 runs them on the CPU at a small size, on a copy of one published record.
set -u
cd "$(dirname "$0")/.."
out=${1:-cuda-report}
stages=${*:2}
mkdir -p "$out"
status=0
device=cuda runs=results/runs
zoo=(python -m suite.cli)

if [ -n "${REHEARSE:-}" ]; then
    device=cpu runs=$out/published
    export TORCHDYNAMO_DISABLE=1
    mkdir -p "$runs"
    cp -r "$(dirname "$(grep -l '"hrrp": "rnn", "pc": null.*"data": "pec3"' results/runs/*/record.json | head -1)")" "$runs"
fi

# step NAME COMMAND... [-- OPTIONS THAT MAKE IT SMALL...]
step() {
    local report=$out/$1 command=() left=$((deadline - SECONDS))
    shift
    for word in "$@"; do
        if [ "$word" != -- ]; then command+=("$word"); elif [ -z "${REHEARSE:-}" ]; then break; fi
    done
    [ -f "$report.txt" ] && return
    if [ "$left" -gt 0 ] && (set -o pipefail; timeout "$left" "${command[@]}" 2>&1 | tee "$report.unfinished"); then
        mv "$report.unfinished" "$report.txt"
    else
        echo "Not finished: $report" >&2
        status=1
    fi
}
timing() { step "$1" python -m "benchmarks.$1" --device $device "${@:2}"; }

stage_tests() {
    step doctor "${zoo[@]}" doctor --device $device
    step tests python -m pytest -q -m cuda $(grep -rl --include='*.py' 'mark\.cuda' tests)
}
# Of every published network, which needs no training.
stage_latencies() {
    step latencies python -m results.costs pec3 ships8 mstar sats12 --missing --runs "$runs" --device $device
    step latencies-optimized python -m results.costs pec3 --missing --optimize --runs "$runs" --device $device
}
stage_speed() {
    timing epoch -- --rounds 1 --shots 1
    timing inference -- --rounds 1 --cells 16 --names cnn:depth=1
    timing mamba_step -- --rounds 1 --shape 2 8 16
    timing harness -- --hrrp rnn --epochs 2
    timing training_step -- --rounds 1 --batch 2 --cells 16 --points 8
}
stage_breadth() {
    timing components -- --rounds 1 --batch 2 --points 8 --names bica
    timing sizes -- --names rnn --batches 1
    step main-job "${zoo[@]}" bench --hrrp conformer --pc dgcnn --fuse bica --device $device --optimize \
        --results "$out/runs" -- --epochs 1 --shots 1 --hrrp rnn --pc pair-net --fuse add
    step sweep "${zoo[@]}" run msdp-table8 --data pec3 --protocol quick --seeds 1 --device $device --jobs 2 \
        --results "$out/runs" -- --dry-run
}
# Trains the published suites' missing runs, from their checkpoints if they were stopped.
stage_results() {
    step results "${zoo[@]}" run results/suites/papers.toml --device $device --jobs 9 --results "$runs" \
        -- --dry-run --data pec3 --split angle:9 --batch-size 2 --seeds 1
}

for stage in ${stages:-tests latencies speed breadth}; do
    deadline=$((SECONDS + ${STAGE_SECONDS:-480}))
    "stage_$stage" || status=1
done
exit $status
