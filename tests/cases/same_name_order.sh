#!/bin/bash
# Same-name statics whose address order is the reverse of link order (the second is cold). Outputs:
# order-<linker>, order-lld-reversed, and twins with unique names, twin-*.
source "$(dirname "$0")/lib.sh"

sample work_short.c a.c
sample work_long.c b.c
sample work_main.c m.c
source "$CASES/samples/twins.sh"
link_twins -DHEAT=cold
