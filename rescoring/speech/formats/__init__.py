"""The file formats of lattices and confusion networks. docs/reference/lattices.md describes them.

To add a format, write a module that defines `FORMAT`, a `LatticeFormat`, and give it a line in the table.
`--help` lists the table's names, so this module imports nothing heavy.
"""

# Each value of `input_format=`, and its module. A file is offered to the formats in this order.
LATTICE_FORMATS = {"plf": "plf", "slf": "slf", "mesh": "mesh", "cn": "moses"}
