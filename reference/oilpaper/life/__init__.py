"""The life of a transformer's paper from its oil tests, beyond the equations in `oilpaper.ageing`.

`furan` has the relations between furan and DP, `moisture` the ageing rates of wet and aerated
paper, `history` one estimate from many samples, and `screening` ranges that hold for aged paper.
"""
