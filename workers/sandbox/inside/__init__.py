"""What runs in the runner. These modules are sent to it as code, and import only the standard library."""
