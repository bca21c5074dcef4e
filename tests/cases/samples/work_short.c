extern volatile int g;
static __attribute__((noinline)) int work(int x)
{
	return x + g;
}
int fa(int x)
{
	return work(x) + 1;
}
