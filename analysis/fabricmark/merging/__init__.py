"""The steps of `fabricmark.signoff`. Each module follows its namesake in src/signoff/."""
