/*
 * A small service, shaped as real programs are. Its threads make up records, pass them through a
 * plug-in, score them with a script, sort them, and keep them in a tree.
 *
 *     service_main.cpp    the program, with the callbacks
 *     service_script.c    libscript.so: a threaded interpreter
 *     service_store.cpp   libstore.so: a recursive sort and a recursive tree
 *     service_plugin.c    plugin.so, which the program loads with dlopen
 */
#pragma once
#include <stddef.h>
#include <stdint.h>

#define TEXT_SIZE 24

struct record {
	uint32_t key, score;
	char text[TEXT_SIZE];
};

enum opcode {
	OP_PUSH,
	OP_LOAD,
	OP_STORE,
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_XOR,
	OP_SHIFT,
	OP_AND,
	OP_MIX,
	OP_HOST,
	OP_JUMP,
	OP_JUMP_IF,
	OP_RETURN
};

struct operation {
	uint8_t opcode, operand;
};

typedef uint32_t host_function(const struct record *record, uint32_t argument);
typedef int order_function(const struct record *a, const struct record *b);
typedef void filter_function(struct record *record);

#ifdef __cplusplus
struct Visitor {
	virtual void visit(const record &each) = 0;
};

struct Node {
	const record *value;
	Node *children[2];
};

extern "C" {
Node *store_insert(Node *root, Node *node, order_function *order);
void store_walk(const Node *root, Visitor &visitor);
#endif

uint32_t script_mix(uint32_t a, uint32_t b);
uint32_t script_run(const struct operation *code, const struct record *record, host_function *host);
uint32_t store_hash(const char *text, size_t size);
void store_sort(struct record **records, struct record **spare, size_t count,
		order_function *order);

#ifdef __cplusplus
}
#endif
