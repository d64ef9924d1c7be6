"""The first part of the page, which people sign: what all its runs say together."""
