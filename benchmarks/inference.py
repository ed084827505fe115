"""Time a batch of one through `zoo.optimize`, against the ways to run a model's plain form.

python -m benchmarks.inference [--device cuda] [--batch 1] [--cells 512] [--points 256] [--names cnn gru]

`flagship`, the default, is set against its textbook form. `--names` with no name times every HRRP network.
"""

from functools import partial
from statistics import geometric_mean

import torch

import zoo
from benchmarks.side_by_side import HRRP_NETWORKS, arguments, in_turns, report
from tests.reference.flagship import Flagship
from zoo.inference.onnx import to_proto


def main() -> None:
    args = arguments(__doc__, names=["flagship"], batch=1, channels=1, cells=512, points=256, rounds=9)
    sizes = {
        "num_classes": 3,
        "channels": args.channels,
        "hrrp_length": args.cells,
        "num_points": args.points,
    }
    shapes, ratios = {"hrrp": (args.channels, args.cells), "points": (args.points, 3)}, []
    for name in args.names or HRRP_NETWORKS:
        parts = ("cnn-transformer", "dgcnn", "bica") if name == "flagship" else (name,)
        model = zoo.create_model(*parts, **sizes).eval()
        textbook = Flagship(model).eval().to(args.device) if name == "flagship" else model
        inputs = {key: torch.rand(args.batch, *shape, device=args.device) for key, shape in shapes.items()}
        times = timed(model.to(args.device), textbook, model.inputs_from(inputs), args)
        ratios.append(min(ms for form, ms in times.items() if form.startswith("plain")) / times["zoo"])
        print(f"{name}: {ratios[-1]:.2f}x the fastest plain form")
        report(times)
    print(f"geometric mean {geometric_mean(ratios):.2f}x")


def timed(model, textbook, inputs, args) -> dict[str, float]:
    fast = zoo.optimize(model, **inputs)
    print(fast)
    torch.compiler.reset()
    traced = torch.compile(textbook, mode="reduce-overhead" if args.device.type == "cuda" else None)

    def compiled(**inputs: torch.Tensor) -> torch.Tensor:
        torch.backends.mha.set_fastpath_enabled(False)  # the compiler fails on torch's fused layer
        logits = traced(**inputs)
        torch.backends.mha.set_fastpath_enabled(True)
        return logits

    plain = zoo.ops.plain()
    forms = {
        "plain": plain(textbook),
        "plain, torch.compile": plain(compiled),
        "zoo, eager": model,
        "zoo": fast,
    }
    calls = {name: partial(form, **inputs) for name, form in forms.items()}
    if args.device.type == "cpu":
        import onnxruntime  # after `zoo.inference.onnx`, which switches its telemetry off

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(to_proto(textbook, inputs).SerializeToString(), options)
        arrays = {key: x.numpy() for key, x in inputs.items()}
        calls["plain, ONNX Runtime"] = lambda: torch.from_numpy(session.run(None, arrays)[0])
    with torch.no_grad():
        expected = calls["plain"]()
        for call in calls.values():
            torch.testing.assert_close(call(), expected, atol=1e-4, rtol=1e-3)
        return in_turns(calls, args.device, args.rounds, calls=31)


if __name__ == "__main__":
    main()
