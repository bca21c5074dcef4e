---
HeapProfileRecords:
  - GUID: 0x1
    AllocSites:
      - Callstack: [ { Function: 0x2, LineOffset: 0, Column: 1, IsInlineFrame: false },
                     { Function: 0x1, LineOffset: 1, Column: 2, IsInlineFrame: false } ]
    CallSites:
      - - { Function: 0x1, LineOffset: 1, Column: 2, IsInlineFrame: false }
      - [ { Function: 0x1, LineOffset: 1, Column: 2, IsInlineFrame: false } ]
