"""Prints a C program of 60 functions with cold paths, switches, indirect calls and twins."""
import random

FUNCTIONS = 60


def statement(function):
    callee = f"f{random.randrange(min(function, 8))}" if function else "h0"
    k = random.randint(3, 40)
    return random.choice([
        f"r += h{k % 8}(x + r);",
        f'if (x < -{k}) {{ printf("cold %d\\n", r); r += {callee}(r); }}',
        f"if (x % {k} == 1) r += {callee}(x + 1); else sink = r;",
        f"for (int j = 0; j < (x & 3); j++) {{ sink = j; r += h{k % 8}(j); }}",
        f"switch (x % 6) {{ case 0: sink = {k}; break; case 1: r += sink; break; "
        f"case 2: r ^= h1(x); break; case 3: r -= sink * {k}; break; "
        f"case 4: r += {callee}(x + 2); }}",
        "r += tab[x % 16 == 0](x);" if function > 3 else "sink = r;"])


random.seed(7)
print("#include <stdio.h>\n#include <stdlib.h>\nvolatile int sink;")
for i in range(8):
    print(f"static inline int h{i}(int x) {{ if (x % {i + 2} == 0) "
          f"{{ sink = x; return x + {i}; }} return x ^ {i * 7 + 1}; }}")
print("int (*volatile tab[4])(int);")
for i in range(FUNCTIONS):
    body = " ".join(statement(i) for _ in range(random.randint(2, 6)))
    result = f"f{random.randrange(4)}(r & 255)" if i > 3 and i % 5 == 0 else "r & 1023"
    for name in [f"f{i}"] + ([f"dup{i}"] if i % 12 == 11 else []):
        print(f"__attribute__((noinline)) int {name}(int x) "
              f"{{ int r = x; {body} return {result}; }}")
called = [f"f{i}" for i in range(FUNCTIONS - 10)] + [f"dup{i}" for i in range(11, FUNCTIONS, 12)]
print("int main(int c, char **v) { unsigned s = 0; int n = c > 1 ? atoi(v[1]) : 20; "
      "tab[0] = f1; tab[1] = f2;")
print("for (int i = 0; i < n; i++) {", " ".join(f"s += {name}(i);" for name in called),
      '} printf("%u\\n", s); }')
