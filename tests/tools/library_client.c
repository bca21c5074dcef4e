/*
 * A user of libprobedump, for tests and the benchmark.
 *
 *   library-client threads FILE   four threads share one file; prints what each of them counted
 *   library-client reopen FILE    opens, uses and closes it 10,000 times; prints descriptors left
 *   library-client batch FILE     looks up the addresses on stdin in one call; prints probes found
 *   library-client singly FILE    the same, in a call for each
 *   library-client range FILE     looks up all addresses as one range; prints probes found
 *   library-client pin FILE       writes it, pinned, to ./out; `repair` accepts a loss
 *   library-client describe FILE  as singly, from another directory; prints each frame, readably
 *   library-client verify FILE    prints the findings, and whether the file passed
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/probedump.h"

#define THREADS 4

static void check(probedump_error *error)
{
	if (error) {
		fprintf(stderr, "%s\n", probedump_error_message(error));
		exit(2);
	}
}

static int count_probe(void *count, const struct probedump_probe *probe)
{
	*(size_t *)count += probe->frame->function->name_size > 0;
	return 0;
}

struct worker {
	probedump_file *file;
	size_t in_range, looked_up;
	uint64_t last;
};

static int look_up_again(void *context, const struct probedump_probe *probe)
{
	struct worker *worker = context;
	worker->in_range++;
	if (probe->address != worker->last)
		check(probedump_lookup(worker->file, &probe->address, 1, PROBEDUMP_NEAREST,
				       count_probe, &worker->looked_up));
	worker->last = probe->address;
	return 0;
}

static int ignore_function(void *context, const struct probedump_function *function)
{
	(void)context;
	(void)function;
	return 0;
}

/* In narrow ranges, which an index can serve. */
static void *work(void *context)
{
	struct worker *worker = context;
	for (uint64_t start = 0; start < 1 << 23; start += 1 << 12)
		check(probedump_lookup_range(worker->file, start, start + (1 << 12), look_up_again,
					     worker));
	check(probedump_each_descriptor(worker->file, ignore_function, NULL));
	check(probedump_each_probe(worker->file, count_probe, &(size_t){ 0 }));
	return NULL;
}

static void share(probedump_file *file)
{
	pthread_t threads[THREADS];
	struct worker workers[THREADS];
	for (size_t i = 0; i < THREADS; i++) {
		workers[i] = (struct worker){ .file = file };
		pthread_create(&threads[i], NULL, work, &workers[i]);
	}
	for (size_t i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		printf("%zu %zu\n", workers[i].in_range, workers[i].looked_up);
	}
}

static void reopen(const char *path)
{
	for (int i = 0; i < 10000; i++) {
		probedump_file *file;
		check(probedump_open(path, NULL, &file));
		check(probedump_lookup_range(file, 0, UINT64_MAX, count_probe, &(size_t){ 0 }));
		probedump_error_free(
			probedump_ratio(file, "stale-samples", &(uint64_t){ 0 }, &(uint64_t){ 0 }));
		probedump_close(file);
	}
}

static int open_descriptors(void)
{
	int count = 0;
	for (int fd = 0; fd < 1024; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

static void look_up(probedump_file *file, int is_batch)
{
	static uint64_t addresses[1 << 20];
	size_t count = 0, found = 0;
	for (char line[32]; count < 1 << 20 && fgets(line, sizeof(line), stdin);)
		addresses[count++] = strtoull(line, NULL, 16);
	for (size_t i = 0; i < (is_batch ? 1 : count); i++)
		check(probedump_lookup(file, &addresses[i], is_batch ? count : 1, 0, count_probe,
				       &found));
	printf("%zu\n", found);
}

static int print_probe(void *context, const struct probedump_probe *probe)
{
	(void)context;
	printf("%#llx\t%u", (unsigned long long)probe->address, probe->discriminator);
	for (const struct probedump_frame *frame = probe->frame; frame; frame = frame->caller) {
		struct probedump_source source = { .size = sizeof(source) };
		char *name;
		check(probedump_frame_source(frame, &source));
		check(probedump_readable_name(frame->function->name, frame->function->name_size,
					      PROBEDUMP_NAME_SHORT, &name));
		printf("\t%s:%u %.*s:%u:%u", name, frame->index, (int)source.path_size,
		       source.path ? source.path : "", source.line, source.column);
		free(name);
	}
	putchar('\n');
	return 0;
}

static void describe(probedump_file *file)
{
	if (chdir("/"))
		exit(2);
	for (char line[32]; fgets(line, sizeof(line), stdin);)
		check(probedump_lookup(file, &(uint64_t){ strtoull(line, NULL, 16) }, 1, 0,
				       print_probe, NULL));
}

static int print_finding(void *context, const struct probedump_finding *finding)
{
	(void)context;
	printf("%s %u %llu", finding->name, finding->is_error, (unsigned long long)finding->count);
	for (const struct probedump_example *each = finding->examples; each; each = each->next)
		printf(" %#018llx", each->function ? (unsigned long long)each->function->guid : 0);
	putchar('\n');
	return 0;
}

int main(int count, char **arguments)
{
	if (count != 3)
		return 2;
	probedump_file *file;
	check(probedump_open(arguments[2], NULL, &file));
	if (!strcmp(arguments[1], "threads")) {
		share(file);
	} else if (!strcmp(arguments[1], "reopen")) {
		const int before = open_descriptors();
		reopen(arguments[2]);
		printf("%d\n", open_descriptors() - before);
	} else if (!strcmp(arguments[1], "range")) {
		size_t found = 0;
		check(probedump_lookup_range(file, 0, UINT64_MAX, count_probe, &found));
		printf("%zu\n", found);
	} else if (!strcmp(arguments[1], "pin")) {
		check(probedump_write(file, NULL, PROBEDUMP_PIN, "out"));
	} else if (!strcmp(arguments[1], "repair")) {
		check(probedump_write(file, NULL, PROBEDUMP_REPAIR, "out"));
	} else if (!strcmp(arguments[1], "describe")) {
		describe(file);
	} else if (!strcmp(arguments[1], "verify")) {
		int passed;
		check(probedump_verify(file, print_finding, NULL, &passed));
		puts(passed ? "passed" : "failed");
	} else {
		look_up(file, !strcmp(arguments[1], "batch"));
	}
	probedump_close(file);
	return 0;
}
