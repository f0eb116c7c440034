"""Reading the collectives of a module from XLA's text.

`source` finds the text, `lines` and `module` take it apart, and `walk` follows its calls. The rest
each answer one question for the walk. `layout` turns the module's ids into positions in a mesh.
"""
