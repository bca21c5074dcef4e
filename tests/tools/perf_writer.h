/* Writes branch samples as a perf.data file with one event and no feature sections. */
#pragma once
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

struct perf_writer {
	FILE *file;
	uint32_t pid;
	int has_stacks;
	uint64_t time;
	size_t words;
	uint64_t record[8192];
};

struct perf_head {
	char magic[8];
	uint64_t size, attr_size;
	uint64_t attrs[2], data[2], event_types[2]; /* offset and size */
	uint64_t features[4];
	struct perf_event_attr attr;
	uint64_t ids[2];
};

/* At the start to make room, and at the end with the size of the data. */
static inline void perf_write_head(const struct perf_writer *writer)
{
	const uint64_t end = (uint64_t)ftell(writer->file), start = sizeof(struct perf_head);
	const uint64_t size = offsetof(struct perf_head, attr);
	const struct perf_head head = {
		.magic = "PERFILE2",
		.size = size,
		.attr_size = start - size,
		.attrs = { size, start - size },
		.data = { start, end ? end - start : 0 },
		.attr = { .type = PERF_TYPE_HARDWARE,
			  .size = sizeof(struct perf_event_attr),
			  .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
			  .sample_period = 1000,
			  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
					 PERF_SAMPLE_BRANCH_STACK |
					 (writer->has_stacks ? PERF_SAMPLE_CALLCHAIN : 0),
			  .exclude_kernel = 1,
			  .sample_id_all = 1,
			  .branch_sample_type = PERF_SAMPLE_BRANCH_ANY },
	};
	rewind(writer->file);
	fwrite(&head, sizeof(head), 1, writer->file);
}

static inline void perf_add(struct perf_writer *writer, uint64_t word)
{
	writer->record[writer->words++] = word;
}

static inline void perf_add_pid(struct perf_writer *writer)
{
	perf_add(writer, (uint64_t)writer->pid << 32 | writer->pid);
}

static inline void perf_add_text(struct perf_writer *writer, const char *text)
{
	const size_t words = strlen(text) / 8 + 1;
	strncpy((char *)&writer->record[writer->words], text, 8 * words);
	writer->words += words;
}

static inline void perf_end_record(struct perf_writer *writer, uint32_t type)
{
	if (type != PERF_RECORD_SAMPLE) {
		perf_add_pid(writer);
		perf_add(writer, ++writer->time);
	}
	const struct perf_event_header header = { type, PERF_RECORD_MISC_USER,
						  (uint16_t)(8 + 8 * writer->words) };
	fwrite(&header, sizeof(header), 1, writer->file);
	fwrite(writer->record, 8, writer->words, writer->file);
	writer->words = 0;
}

static inline void perf_write_mapping(struct perf_writer *writer, uint64_t start, uint64_t end,
				      uint64_t offset, const char *path)
{
	perf_add_pid(writer);
	perf_add_text(writer, "traced");
	perf_end_record(writer, PERF_RECORD_COMM);
	const uint64_t fields[] = { start,
				    end - start,
				    offset,
				    0,
				    0,
				    0,
				    (uint64_t)MAP_PRIVATE << 32 | PROT_READ | PROT_EXEC };
	perf_add_pid(writer);
	for (size_t i = 0; i < sizeof(fields) / sizeof(fields[0]); i++)
		perf_add(writer, fields[i]);
	perf_add_text(writer, path);
	perf_end_record(writer, PERF_RECORD_MMAP2);
}
