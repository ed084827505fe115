"""The method of moments for a conducting body of revolution, after Mautz and Harrington.

`mesh` cuts the profile into elements with polynomial currents, `quadrature` and `matrix` fill the
combined-field equation of each azimuthal mode, `plane_wave` excites it and `solve` sums the echoes.
All but `solve` measure lengths in radians, that is, times the wavenumber.
"""
