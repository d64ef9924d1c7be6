"""The picture of the fabric, and the tables beside it."""
