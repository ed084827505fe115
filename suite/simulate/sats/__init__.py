"""`sats12`: twelve types of spacecraft, as a radar and a LiDAR see them tumble.

`parts` are joined into the builds of each type by `fleet`. `passes` observes a build with both sensors, and
`sats12` gathers the dataset, which `fingerprint` recognises on any machine.
"""
