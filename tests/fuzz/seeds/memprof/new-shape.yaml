---
# summary
---
HeapProfileRecords:
  - GUID:            main
    AllocSites:
      - Callstack:
          - { Function: 0x2, LineOffset: 1, Column: 13, IsInlineFrame: false }
          - { Function: main, LineOffset: 2, Column: 5, IsInlineFrame: false }
        MemInfoBlock:
          AllocCount:      20
          TotalSize:       160
    CallSites:
      - Frames:
          - { Function: main, LineOffset: 2, Column: 5, IsInlineFrame: false }
        CalleeGuids:     [ 0x7 ]
      - { Frames: [ { Function: main, LineOffset: 2, Column: 5, IsInlineFrame: false } ] }
...
