#!/bin/bash
# A C++ program whose constructor has two names, before and after BOLT 22. Outputs: ctor, ctor.bolt,
# and the same without a build ID: other, other.bolt, and other-edited, built with other flags.
source "$(dirname "$0")/lib.sh"

cat > ctor.cpp <<'EOF'
volatile int sink;
struct Box {
	int size;
	Box(int n);
	~Box();
};
__attribute__((noinline)) Box::Box(int n) : size(n) { if (n > 5) sink = n; }
__attribute__((noinline)) Box::~Box() { sink = 0; }
int main(int count, char **) { return Box(count).size - 1; }
EOF
need llvm-bolt-22
flags=(-O2 -g "$P" -no-pie "-Wl,--emit-relocs")
clang++ "${flags[@]}" ctor.cpp -o ctor
clang++ "${flags[@]}" -Wl,--build-id=none ctor.cpp -o other
clang++ "${flags[@]}" -Wl,--build-id=none -fno-omit-frame-pointer ctor.cpp -o other-edited
for program in ctor other; do
	BOLT=22 bolt $program --reorder-blocks=reverse --enable-bat --update-debug-sections \
		-o $program.bolt > $program.log 2>&1
done
