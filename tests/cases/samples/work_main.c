volatile int g;
int fa(int), fb(int);
int main(int c, char **v)
{
	return fa(c) + fb(c);
}
