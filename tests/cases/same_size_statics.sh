#!/bin/bash
# Same-name statics whose probes each fit in the other, so that only order tells them apart; the
# second is cold. Outputs: order-<linker>, order-lld-reversed, and twins with unique names, twin-*.
source "$(dirname "$0")/lib.sh"

cat > a.c <<'EOF'
extern volatile int g;
static __attribute__((noinline)) int work(int x) { if (x > 1) g = x; g = 1; g = 2; return g; }
int fa(int x) { return work(x) + 1; }
EOF
cat > b.c <<'EOF'
extern volatile int g;
static __attribute__((noinline, cold)) int work(int x) { g = 3; if (x > 1) g = x; g = 4; return g; }
int fb(int x) { return work(x) + 2; }
EOF
sample work_main.c m.c
source "$CASES/samples/twins.sh"
link_twins
