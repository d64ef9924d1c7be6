- topology: tree1
  cluster_default: true
  tree:
    switches:
      - switch: spine1
        children: leaf[1-2]
      - switch: leaf1
        nodes: gpu01
      - switch: leaf2
        nodes: gpu02
- topology: block1
  block:
    blocks:
      - block: b1
        nodes: gpu[01-04]
