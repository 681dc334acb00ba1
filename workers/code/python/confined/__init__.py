"""What runs in confined processes. These modules are sent to a runner as code, and import only the standard library."""
