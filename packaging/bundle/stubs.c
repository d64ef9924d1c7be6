// What answers in the bundle for a function of LIBRARY where the host does not have it.
// make-bundle appends a line for each function that the program imports.

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define FAILS(name)  \
  void* name(void) { \
    errno = ELIBACC; \
    return NULL;     \
  }

#define ENDS(name)                                                                           \
  void name(void) {                                                                          \
    fputs("fabricmark: error: " LIBRARY " lacks " #name "; install rdma-core 34 or later\n", \
          stderr);                                                                           \
    _exit(3);                                                                                \
  }
