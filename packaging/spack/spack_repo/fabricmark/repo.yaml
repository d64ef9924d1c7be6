repo:
  namespace: fabricmark
  api: v2.0
