"""These modules are sent to the sandbox. They import only each other, the standard library and installed packages."""
