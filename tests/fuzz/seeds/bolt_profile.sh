#!/bin/bash
source "$(dirname "$0")/lib.sh"

sample app.c
clang -O2 "$P" -g app.c -o app
cat > seeds/work <<'END'
---
header: { profile-version: 1, binary-build-id: '<unknown>', dfs-order: false }
functions:
  - name: work
    blocks:
      - bid: 0
        insns: 6
        hash: 0x10000
        exec: 9
        calls: [ { off: 0x2, cnt: 1, pp: 7, ppn: 1, ind: true } ]
        succ: [ { bid: 1, cnt: 3 } ]
        probes: [ { blk: [ 1, 2 ], ids: [ 0, 1 ] } ]
    inline_tree: [ { g: 1 }, { g: 0, p: 0, cs: 2 } ]
  - { name: 'frame_dummy/crtstuff.c/1', blocks: [ { bid: 0, hash: 0, events: 2 } ] }
pseudo_probe_desc: { gs: [ 1, 2 ], gh: [ 0, 0 ], hs: [ 5 ] }
END
