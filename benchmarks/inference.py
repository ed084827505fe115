"""Time a batch of one through `zoo.optimize`, against the ways to run the flagship's textbook form.

python -m benchmarks.inference [--device cuda] [--batch 1] [--cells 512] [--points 256]
"""

from functools import partial

import torch

import zoo
from benchmarks.side_by_side import arguments, in_turns, report
from tests.reference.flagship import Flagship
from zoo.inference.onnx import to_proto


def main() -> None:
    args = arguments(__doc__, batch=1, cells=512, points=256, rounds=9)
    sizes = {"num_classes": 3, "hrrp_length": args.cells, "num_points": args.points}
    model = zoo.create_model("cnn-transformer", "dgcnn", "bica", **sizes).eval()
    textbook = Flagship(model).eval().to(args.device)
    shapes = {"hrrp": (1, args.cells), "points": (args.points, 3)}
    inputs = {key: torch.rand(args.batch, *shape, device=args.device) for key, shape in shapes.items()}
    fast = zoo.optimize(model.to(args.device), **inputs)
    print(fast)
    traced = torch.compile(textbook, mode="reduce-overhead" if args.device.type == "cuda" else None)

    def compiled(**inputs: torch.Tensor) -> torch.Tensor:
        torch.backends.mha.set_fastpath_enabled(False)  # the compiler fails on torch's fused layer
        logits = traced(**inputs)
        torch.backends.mha.set_fastpath_enabled(True)
        return logits

    forms = {"textbook": textbook, "textbook, torch.compile": compiled, "zoo, eager": model, "zoo": fast}
    calls = {name: partial(form, **inputs) for name, form in forms.items()}
    if args.device.type == "cpu":
        import onnxruntime  # after `zoo.inference.onnx`, which switches its telemetry off

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(to_proto(textbook, inputs).SerializeToString(), options)
        arrays = {key: x.numpy() for key, x in inputs.items()}
        calls["textbook, ONNX Runtime"] = lambda: torch.from_numpy(session.run(None, arrays)[0])
    with torch.no_grad():
        expected = calls["textbook"]()
        for call in calls.values():
            torch.testing.assert_close(call(), expected, atol=1e-4, rtol=1e-3)
        report(in_turns(calls, args.device, args.rounds, calls=31))


if __name__ == "__main__":
    main()
