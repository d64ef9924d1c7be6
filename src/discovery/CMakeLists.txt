layer(discovery USES fabric host WRAPS ${CMAKE_DL_LIBS})
