/* A plug-in that cleans a record's text, and calls a library of the program that loaded it. */
#include "service.h"

static __attribute__((noinline)) char cleaned(char letter)
{
	if (letter >= 'A' && letter <= 'Z')
		return (char)(letter - 'A' + 'a');
	return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') ? letter : '_';
}

void plugin_filter(struct record *record)
{
#pragma nounroll
	for (size_t i = 0; i < TEXT_SIZE; i++)
		record->text[i] = cleaned(record->text[i]);
	record->key = store_hash(record->text, TEXT_SIZE);
}
