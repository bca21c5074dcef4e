#ifndef HEAT
#define HEAT
#endif
extern volatile int g;
static __attribute__((noinline, HEAT)) int work(int x)
{
	for (int i = 0; i < x; i++)
		if (g & 1)
			g = i;
	return g;
}
int fb(int x)
{
	return work(x) + 2;
}
