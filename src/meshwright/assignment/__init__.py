"""What surrounds the native DeviceAssignment: resolving device names, and its JSON."""
