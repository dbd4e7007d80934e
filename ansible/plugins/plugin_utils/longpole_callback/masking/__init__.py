"""Masks the trace file, which is written where there may be no longpole program.

This follows src/privacy file for file, and both read the tables in rules/. A test holds them to the
same result.
"""
