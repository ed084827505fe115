"""Time the flagship's epochs on pec3, validation included, against a plain loop over its textbook form.

The plain loop is handed its batches on the device, already augmented.

python -m benchmarks.epoch [--device cuda] [--shots N]
"""

import torch
import torch.nn.functional as F

from benchmarks.side_by_side import arguments, in_turns, report
from benchmarks.training_step import step
from suite.runs.planner import Planner
from suite.runs.request import Request
from suite.train.batches import Epochs
from suite.train.checkpoint import State
from suite.train.loop import logits_of, make_step, train_epoch
from suite.train.optimizers import make_optimizer, make_schedule
from tests.reference.flagship import Flagship


def main() -> None:
    args = arguments(__doc__, rounds=9, shots=0)
    plan = Planner().plan(
        Request("cnn-transformer", "dgcnn", "bica", epochs=args.rounds + 5, shots=args.shots or None)
    )
    model = plan.blueprint.build()
    textbook, model = Flagship(model).to(args.device), model.to(args.device)
    training, (validation, answers) = plan.sides(args.device)
    epochs, optimizer = Epochs(*training, plan.protocol, seed=0), make_optimizer(model, plan.protocol)
    state = State(model, optimizer, make_schedule(optimizer, plan.protocol, len(epochs.sizes)))
    our_step = make_step(model, optimizer, plan.protocol, args.device)
    batches, plain_optimizer = list(epochs.batches(0)), torch.optim.AdamW(textbook.parameters(), fused=True)
    held_out = validation.take(slice(None))

    def ours() -> float:
        train_epoch(state, our_step, epochs)
        return F.cross_entropy(logits_of(model, validation), answers).item()

    def plain() -> float:
        for inputs, label in batches:
            step(textbook.train(), plain_optimizer, [inputs["hrrp"], inputs["points"]], label)
        with torch.no_grad():
            return F.cross_entropy(textbook.eval()(**held_out).cpu(), answers).item()

    for _ in range(4 * (args.device.type == "cuda")):  # until both batch sizes are captured
        ours()
    report(in_turns({"textbook": plain, "zoo": ours}, args.device, args.rounds))
    print(f"  steps: {our_step.how}")


if __name__ == "__main__":
    main()
