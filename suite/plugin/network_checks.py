"""What every encoder and fuser must do. A check raises `ZooError` with what to change."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from suite.measure.flops import count_macs
from suite.plugin.contract import contract
from suite.plugin.probe import Probe
from suite.runtime.errors import describe_crash
from suite.runtime.weights import pack, unpack
from suite.train.loop import unbiased_statistics
from zoo.errors import ZooError, require
from zoo.inputs import scale_profiles

USUAL_SIZE = {"hrrp": 512, "pc": 256, "fuse": 128}
SMALL_SIZE = {"hrrp": 64, "pc": 48, "fuse": 8}  # for the checks that size does not bear on
_ODD_SIZES = {"hrrp": ((37, 1), (301, 2)), "pc": ((17, 1), (301, 1)), "fuse": ((1, 1), (37, 1))}
_OVERFIT_STEPS = 300


def shapes(probe: Probe) -> None:
    _check_shapes(replace(probe, size=USUAL_SIZE[probe.spec.entry.kind]))


def odd_sizes(probe: Probe) -> None:
    for size, channels in _ODD_SIZES[probe.spec.entry.kind]:
        try:
            _check_shapes(replace(probe, size=size, channels=channels))
        except Exception as error:
            raise ZooError(
                f"At size {size} with {channels} channel(s): {describe_crash(error)}. Name `length`, "
                "`channels` or `num_points` in the constructor to be given them, and pad or clamp where a "
                "size must divide."
            ) from error


def gradients(probe: Probe) -> None:
    model, (inputs, label) = probe.build().train(), probe.batch(2)
    if model.is_classical:
        return
    if probe.spec.entry.kind == "fuse":
        inputs = {key: tokens.requires_grad_() for key, tokens in inputs.items()}
    _loss(model, inputs, label).backward()
    trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
    unused = [name for name, p in trained.items() if p.grad is None]
    require(
        not unused, f"No gradient reaches {_few(unused)}. Use them in forward(), undetached, or remove them."
    )
    broken = [name for name, p in trained.items() if not p.grad.isfinite().all()]
    require(
        not broken,
        f"The gradients of {_few(broken)} are not finite. Guard sqrt, log, angle and division at 0.",
    )
    cut = [
        key
        for key, x in inputs.items()
        if x.requires_grad and (x.grad is None or not x.grad.isfinite().all())
    ]
    require(
        not cut,
        f"No finite gradient reaches the {_few(cut)} tokens, so that encoder cannot learn. Use both inputs.",
    )


def batch_independence(probe: Probe) -> None:
    model, (inputs, _) = _briefly_trained(probe), probe.batch(4)
    together = _outputs(probe, model, inputs)
    require(
        _close(together, _outputs(probe, model, inputs)),
        "Two calls in eval mode differ. Tie dropout and sampling to self.training.",
    )
    alone = [_outputs(probe, model, {key: x[row : row + 1] for key, x in inputs.items()}) for row in range(4)]
    require(
        _close(together, torch.cat(alone)),
        "A sample's output depends on its batch in eval mode. Take no mean or softmax over axis 0; "
        "torch's RNNs and attention need batch_first=True.",
    )


def order_invariance(probe: Probe) -> None:
    model, (inputs, _) = _briefly_trained(probe), probe.batch(4)
    shuffled = {"points": inputs["points"][:, torch.randperm(probe.size)]}
    require(
        _close(_outputs(probe, model, inputs), _outputs(probe, model, shuffled)),
        "Shuffling the points changes the output. Pool with max or mean, and choose points by geometry "
        "(zoo.ops.farthest_points, zoo.ops.knn), never by their place in the list.",
    )


def save_and_load(probe: Probe) -> None:
    model, fresh, (inputs, _) = _briefly_trained(probe), probe.build().eval(), probe.batch(2)
    fresh.load_state_dict(unpack(pack(model.state_dict())))
    require(
        _close(_outputs(probe, model, inputs), _outputs(probe, fresh, inputs)),
        "A new model with the saved weights gives another output. Keep tensors in nn.Parameter or "
        "register_buffer, and layers in nn.ModuleList, not in plain attributes or lists.",
    )


def counted_flops(probe: Probe) -> None:
    uncounted = count_macs(probe.build(), **probe.batch(1)[0]).uncounted
    require(
        not uncounted,
        f"The FLOP count misses {_few(uncounted)}. In forward(), call zoo.ops.declare_macs(name, macs) under "
        "that name, with 0 if the work is light.",
    )


def overfitting(probe: Probe) -> None:
    model, (inputs, label) = probe.build(), probe.batch(8)
    optimizer = _optimizer(model)
    for step in range(1, _OVERFIT_STEPS + 1):
        _step(model, optimizer, inputs, label, step)
        if step % 5 == 0 or model.is_classical:
            with torch.no_grad():
                logits = model.eval()(**inputs)
            if (logits.argmax(1) == label).all() and (
                model.is_classical or F.cross_entropy(logits, label) < 0.4
            ):
                return
            if model.is_classical:
                break
    raise ZooError(
        f"It did not learn 8 samples of two plainly different classes in {_OVERFIT_STEPS} steps. Look for "
        "an output that ignores the input, dead activations, or a norm that erases what pooling keeps."
    )


def _check_shapes(probe: Probe) -> None:
    model = probe.build().eval()
    component, sequence = probe.component(model), probe.spec.entry.kind != "fuse"
    for count in (1, 2):
        inputs = probe.batch(count)[0]
        with torch.no_grad():
            output = component(*inputs.values())
            require(
                isinstance(output, Tensor),
                f"forward() must return one tensor, not a {type(output).__name__}.",
            )
            wanted = f"(B, tokens, {component.out_dim})" if sequence else f"(B, {component.out_dim})"
            require(
                output.dim() == 2 + sequence
                and (len(output), output.shape[-1]) == (count, component.out_dim),
                f"forward() must return {wanted}, but for B = {count} it gave {tuple(output.shape)}. "
                + (
                    "After a Conv1d, add .transpose(1, 2); for one vector, [:, None]."
                    if sequence
                    else "Pool the tokens."
                ),
            )
            require(
                output.isfinite().all(),
                "The output holds NaN or infinity. Guard log, sqrt and division at 0.",
            )
            shape = tuple(model(**inputs).shape)
            require(
                shape == (count, 2),
                f"head(num_classes) must map tokens to (B, num_classes), but gave {shape}.",
            )


def _loss(model: Any, inputs: dict[str, Tensor], label: Tensor) -> Tensor:
    loss, extra = F.cross_entropy(model(**inputs), label), torch.as_tensor(model.aux_loss(label))
    require(extra.numel() == 1, f"aux_loss() must return one number, not shape {tuple(extra.shape)}.")
    return loss + extra


def _optimizer(model: Any) -> Any:
    return None if model.is_classical else torch.optim.Adam(model.parameters(), 1e-3)


def _step(model: Any, optimizer: Any, inputs: dict[str, Tensor], label: Tensor, step: int) -> None:
    if model.is_classical:
        return model.hrrp.fit(scale_profiles(inputs["hrrp"]), label)
    optimizer.zero_grad()
    with unbiased_statistics(model.train(), step):
        _loss(model, inputs, label).backward()
    optimizer.step()


def _briefly_trained(probe: Probe) -> Any:
    """One step moves zero-initialised layers and running statistics off the values that hide a fault."""
    model = probe.build()
    _step(model, _optimizer(model), *probe.batch(8), step=1)
    return model.eval()


@torch.no_grad()
def _outputs(probe: Probe, model: Any, inputs: dict[str, Tensor]) -> Tensor:
    """The logits, beside the component's own output. A cloud's tokens may come in any order."""
    output = probe.component(model)(*inputs.values())
    output = output.sort(1).values if probe.spec.entry.kind == "pc" else output
    return torch.cat([model(**inputs), output.flatten(1)], 1)


def _close(a: Tensor, b: Tensor) -> bool:
    return all((x - y).abs().max() <= 1e-3 * x.abs().max() + 1e-5 for x, y in ((a[:, :2], b[:, :2]), (a, b)))


def _few(names: list[str]) -> str:
    return ", ".join(names[:4]) + f" and {len(names) - 4} more" * (len(names) > 4)


def checks_for(kind: str) -> list[Callable[[Probe], None]]:
    ordered = [order_invariance] if kind == "pc" else []
    return [
        contract,
        shapes,
        odd_sizes,
        gradients,
        batch_independence,
        *ordered,
        save_and_load,
        counted_flops,
        overfitting,
    ]
