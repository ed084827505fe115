"""The echo of any conducting mesh that is many wavelengths across.

`surface` reads and checks a mesh, with `polygons` for its concave faces. `patches` cuts it into small
triangles, from which `optics` follows tubes of rays and sums the physical-optics current of each bounce.
`edges` finds its wedges, `fringe` adds what they diffract, and `crossings` what one passes on to another. All
leave their echoes in a histogram of path length, which `spectrum` turns into every frequency. `solve` joins
them.
"""
