// meter REPORT COMMAND...: writes COMMAND's seconds and peak RSS in KiB to REPORT, and exits with
// its status. A child's peak includes that of the process it was forked from, so this one is tiny.
#include <err.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	TROUBLE = 125
};

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(TROUBLE, "usage: meter REPORT COMMAND...");
	const double start = now();
	const pid_t child = fork();
	if (child == 0) {
		execvp(argv[2], argv + 2);
		err(TROUBLE, "%s", argv[2]);
	}
	int status;
	struct rusage usage;
	if (child < 0 || wait4(child, &status, 0, &usage) < 0)
		err(TROUBLE, "%s", argv[2]);
	const double seconds = now() - start;

	FILE *report = fopen(argv[1], "w");
	if (!report || fprintf(report, "%.9f %ld\n", seconds, usage.ru_maxrss) < 0 ||
	    fclose(report))
		err(TROUBLE, "%s", argv[1]);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
