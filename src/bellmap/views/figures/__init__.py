"""Results as matplotlib figures and as GIFs.

A figure is made in three steps. `result_panels` and `state_panels` choose its panels, each of which
is a function that draws on one matplotlib axes. `page` sets the panels out under a heading. The
drawing itself is done by `maps`, `charts`, `number_line`, `state_bars`, `plots` and `sketch`.
"""
