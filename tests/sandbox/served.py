"""The function that test_service.py calls in the sandbox."""

import os
import time

kept = []


def run(source, argument=None):
    return eval(source, {"argument": argument, "kept": kept, "os": os, "spin": spin, "time": time})


def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
