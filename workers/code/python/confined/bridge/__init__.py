"""Pass calls and values between a test's process and a solution's."""
