"""The release, which a test holds to that of the program."""

VERSION = "0.1.0"
