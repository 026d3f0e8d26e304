"""The data sets that specs name: where they come from, and what stands in for them.

`files` finds a data set's file and tells by its checksum whether it is the paper's own. `logs`
reads an evenly spaced series and splits it in time. `ett` knows the published ETT logs and
simulates their stand-ins, and `download` fetches them for `hipot fetch`.
"""
