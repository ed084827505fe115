"""Ships as convex solids with point scatterers, after section 2 of MSDP-Net.

`fleet` builds eight ships from `solids`, `views` looks at one with radar and LiDAR, and `ships8`
gathers the views into a cached dataset.
"""
