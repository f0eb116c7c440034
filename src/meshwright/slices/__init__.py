"""One slice and several: their stored form, and the parts of a slice."""
