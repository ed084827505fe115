"""A recorded pass as programs for `zoo.ops.cpu.machine`, with no Python between one layer and the next.

`layout` arranges the tensors as they are recorded. `rules` turns torch's operations into `primitives`, and
`program` gives those their places in memory. An operation with no rule stays with torch, between two
programs.
"""
