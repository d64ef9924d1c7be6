"""Makes the bundle: the program with its libraries, as an archive and as an RPM."""
