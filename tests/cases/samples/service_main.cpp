// service ROUNDS: each of two threads handles that many batches of records. See service.h.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "service.h"

constexpr size_t BATCH = 256;

// Variable 0 starts as the record's key, 1 counts down, and 2 is the score.
constexpr operation scoring[] = {
	{ OP_PUSH, 6 },	   { OP_STORE, 1 }, { OP_LOAD, 2 },	{ OP_LOAD, 0 },	 { OP_MIX, 0 },
	{ OP_STORE, 2 },   { OP_LOAD, 1 },  { OP_PUSH, 1 },	{ OP_AND, 0 },	 { OP_JUMP_IF, 15 },
	{ OP_LOAD, 1 },	   { OP_HOST, 0 },  { OP_LOAD, 2 },	{ OP_ADD, 0 },	 { OP_STORE, 2 },
	{ OP_LOAD, 1 },	   { OP_PUSH, 1 },  { OP_SUBTRACT, 0 }, { OP_STORE, 1 }, { OP_LOAD, 1 },
	{ OP_JUMP_IF, 2 }, { OP_LOAD, 2 },  { OP_RETURN, 0 },
};

static uint32_t count_letters(const record *each, uint32_t from)
{
	uint32_t count = 0;
#pragma nounroll
	for (uint32_t i = from; i < from + 6; i++)
		count += each->text[i] != '_';
	return count;
}

static int by_score(const record *a, const record *b)
{
	if (a->score >> 24 != b->score >> 24)
		return a->score < b->score ? -1 : 1;
	return (a->key > b->key) - (a->key < b->key);
}

static int by_text(const record *a, const record *b)
{
	size_t i = 0;
	while (i < TEXT_SIZE - 1 && a->text[i] == b->text[i])
		i++;
	return a->text[i] - b->text[i];
}

struct Checksum : Visitor {
	uint32_t sum = 0;
	void visit(const record &each) override
	{
		sum = script_mix(sum, each.score) + 1;
	}
};

struct Worker {
	pthread_t thread;
	filter_function *filter;
	int rounds;
	uint32_t seed;
	Checksum checksum;
};

static __attribute__((noinline)) void make_up(record &each, uint32_t &seed)
{
#pragma nounroll
	for (char &letter : each.text) {
		seed = seed * 1103515245 + 12345;
		letter = (char)('0' + (seed >> 16) % 75);
	}
}

static __attribute__((noinline)) void handle_batch(Worker &worker)
{
	record records[BATCH], *sorted[BATCH], *spare[BATCH];
	for (size_t i = 0; i < BATCH; i++) {
		sorted[i] = &records[i];
		make_up(records[i], worker.seed);
		worker.filter(&records[i]);
		records[i].score = script_run(scoring, &records[i], count_letters);
	}
	store_sort(sorted, spare, BATCH, by_score);
	Node nodes[BATCH], *root = nullptr;
	for (size_t i = 0; i < BATCH; i++) {
		nodes[i] = { sorted[i], {} };
		root = store_insert(root, &nodes[i], by_text);
	}
	store_walk(root, worker.checksum);
}

static void *work(void *argument)
{
	Worker &worker = *static_cast<Worker *>(argument);
	for (int i = 0; i < worker.rounds; i++)
		handle_batch(worker);
	return nullptr;
}

int main(int count, char **arguments)
{
	void *plugin = dlopen("plugin.so", RTLD_NOW);
	if (count != 2 || !plugin)
		return EXIT_FAILURE;
	Worker workers[2];
	uint32_t seed = 0, sum = 0;
	for (Worker &worker : workers) {
		worker.filter = reinterpret_cast<filter_function *>(dlsym(plugin, "plugin_filter"));
		worker.rounds = atoi(arguments[1]);
		worker.seed = ++seed;
		if (pthread_create(&worker.thread, nullptr, work, &worker))
			return EXIT_FAILURE;
	}
	for (Worker &worker : workers) {
		pthread_join(worker.thread, nullptr);
		sum += worker.checksum.sum;
	}
	printf("%u\n", sum);
}
