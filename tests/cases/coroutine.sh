#!/bin/bash
# C++20 coroutine: NAME.resume / .destroy / .cleanup clones. Output: coro.
source "$(dirname "$0")/lib.sh"

cat > c.cc <<'EOF'
namespace std {
template <class R, class...> struct coroutine_traits { using promise_type = typename R::promise_type; };
template <class T = void> struct coroutine_handle {
  void *p;
  static coroutine_handle from_address(void *a) noexcept { return {a}; }
  void *address() const noexcept { return p; }
};
}
volatile int g; void *volatile frame;
struct Wait {
  bool await_ready() noexcept { return false; }
  template <class H> void await_suspend(H h) noexcept { frame = h.p; }
  void await_resume() noexcept {}
};
struct Task { struct promise_type {
  Task get_return_object() { return {}; }
  Wait initial_suspend() { return {}; }
  Wait final_suspend() noexcept { return {}; }
  void return_void() {}
  void unhandled_exception() {}
}; };
__attribute__((noinline)) Task co(int x) { if (x > 1) g = x; co_await Wait{}; g = g + 2; }
int main(int c, char **) { co(c); __builtin_coro_resume(frame); __builtin_coro_destroy(frame); }
EOF
clang++ -std=c++20 -fno-exceptions -O2 -g $P -no-pie c.cc -o coro
