volatile int g;
__attribute__((noinline)) void ext(int x)
{
	g += x;
}
__attribute__((noinline)) int f(int x)
{
	if (x > 100) {
		ext(x);
		ext(g);
		g = 7;
	}
	return g + x;
}
int main(int c, char **v)
{
	return f(c) + 1;
}
