/*
 * These tests use the kept file of index version 1. Its f has probes 1 and 2 at +0 and +8, and g,
 * inlined at probe 3, has one at +9.
 */
#include "api/probedump.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/mapping.h"
#include "unit/unit.h"

#define FILE_PATH "tests/data/index-version-1"
#define F 0x401000

#define assert_done(call) ck_assert_str_eq(probedump_error_message(call), "no error")

static void assert_kind(probedump_error *error, int kind)
{
	ck_assert_int_eq(probedump_error_kind(error), kind);
	probedump_error_free(error);
}

static int describe(void *sink, const struct probedump_probe *probe)
{
	pd_put_format(sink, "%zu", probe->query);
	if (probe->placement == PROBEDUMP_DELETED)
		pd_put(sink, " deleted");
	else
		pd_put_format(sink, " +%d", (int)(probe->address - F));
	for (const struct probedump_frame *frame = probe->frame; frame; frame = frame->caller)
		pd_put_format(sink, " %.*s:%u", (int)frame->function->name_size,
			      frame->function->name, frame->index);
	pd_put(sink, ";");
	return 0;
}

static int describe_first(void *sink, const struct probedump_probe *probe)
{
	return !describe(sink, probe);
}

static int describe_stat(void *sink, const char *key, size_t key_size, uint64_t sum)
{
	pd_put_format(sink, "%.*s=%d;", (int)key_size, key, (int)sum);
	return 0;
}

static int describe_label(void *sink, const char *key, size_t key_size, const char *text,
			  size_t text_size)
{
	pd_put_format(sink, "%.*s=%.*s;", (int)key_size, key, (int)text_size, text);
	return 0;
}

#define assert_visited(call, expected)           \
	do {                                     \
		PD_SCOPED(pd_sink) sink = { 0 }; \
		assert_done(call);               \
		assert_wrote(&sink, expected);   \
	} while (0)

PD_TEST(a_lookup_answers_the_lowest_address_first)
{
	const int fd = open(FILE_PATH, O_RDONLY);
	probedump_file *file;
	assert_done(probedump_open_fd(fd, NULL, &file));
	close(fd);
	const uint64_t addresses[] = { F + 9, F + 3, F };
	assert_visited(probedump_lookup(file, addresses, 3, 0, describe, &sink),
		       "2 +0 f:1;0 +9 g:1 f:3;");
	assert_visited(probedump_lookup(file, addresses, 2, PROBEDUMP_NEAREST, describe, &sink),
		       "1 +0 f:1;0 +9 g:1 f:3;");
	assert_visited(probedump_lookup_range(file, F + 1, F + 9, describe, &sink), "0 +8 f:2;");
	assert_visited(probedump_each_probe(file, describe_first, &sink), "0 +0 f:1;");
	assert_kind(probedump_lookup(file, addresses, 1, 4, describe, NULL),
		    PROBEDUMP_ERROR_REFUSED);
	assert_kind(probedump_each_stat(file, describe_stat, NULL), PROBEDUMP_ERROR_ABSENT);
	probedump_close(file);
}
END_TEST

PD_TEST(options_of_a_later_release_must_be_zero)
{
	struct {
		struct probedump_options known;
		uint64_t later;
	} options = { .known.size = sizeof(options) };
	probedump_file *file;
	assert_done(probedump_open(FILE_PATH, &options.known, &file));
	probedump_close(file);
	options.later = 1;
	assert_kind(probedump_open(FILE_PATH, &options.known, &file), PROBEDUMP_ERROR_REFUSED);
	ck_assert_ptr_null(file);
	assert_kind(probedump_open("tests/no such file", NULL, &file), PROBEDUMP_ERROR_SYSTEM);
}
END_TEST

static uint64_t move_or_delete(void *context, uint64_t address)
{
	(void)context;
	return address == F + 8 ? PROBEDUMP_DELETED_ADDRESS : address + 2;
}

PD_TEST(an_edit_of_memory_is_written_to_a_new_file)
{
	char path[] = "/tmp/probedump-api-XXXXXX";
	close(mkstemp(path));
	PD_SCOPED(pd_mapping) image = { 0 };
	assert_ok(pd_mapping_open(FILE_PATH, &image));
	probedump_file *file;
	probedump_edit *edit;
	assert_done(probedump_open_memory(image.bytes.data, image.bytes.size, NULL, &file));
	assert_done(probedump_edit_create(&edit));
	assert_done(probedump_edit_set_stat(edit, "NumStaleProfileFunc", 1));
	assert_done(probedump_edit_set_stat(edit, "TotalProfiledFunc", 3));
	assert_done(probedump_edit_add_stat(edit, "TotalProfiledFunc", 1));
	assert_done(probedump_edit_set_label(edit, "Commit", "007"));
	assert_kind(probedump_edit_set_label(edit, "Commit", ""), PROBEDUMP_ERROR_REFUSED);
	assert_done(probedump_edit_relocate_by_callback(edit, move_or_delete, NULL));
	assert_kind(probedump_edit_relocate_by_map(edit, path), PROBEDUMP_ERROR_REFUSED);
	assert_done(probedump_write(file, edit, 0, path));
	probedump_close(file);

	uint64_t stale, all;
	assert_done(probedump_open(path, NULL, &file));
	assert_visited(probedump_lookup_range(file, F, F + 16, describe, &sink),
		       "0 +2 f:1;0 +11 g:1 f:3;");
	assert_visited(probedump_each_probe(file, describe, &sink),
		       "0 +2 f:1;0 deleted f:2;0 +11 g:1 f:3;");
	assert_visited(probedump_each_stat(file, describe_stat, &sink),
		       "NumStaleProfileFunc=1;TotalProfiledFunc=4;");
	assert_visited(probedump_each_label(file, describe_label, &sink), "Commit=007;");
	assert_done(probedump_ratio(file, "stale-functions", &stale, &all));
	ck_assert(stale == 1 && all == 4);
	assert_kind(probedump_ratio(file, "stale-samples", &stale, &all), PROBEDUMP_ERROR_ABSENT);
	assert_kind(probedump_write(file, edit, 0, path), PROBEDUMP_ERROR_REFUSED);
	probedump_edit_free(edit);
	probedump_close(file);
	unlink(path);
}
END_TEST

PD_TEST(a_map_relocates_too)
{
	char path[] = "/tmp/probedump-api-XXXXXX";
	const int fd = mkstemp(path);
	dprintf(fd, "%x-%x %x\n", F + 8, F + 16, F + 4);
	close(fd);
	probedump_file *file;
	probedump_edit *edit;
	assert_done(probedump_open(FILE_PATH, NULL, &file));
	assert_done(probedump_edit_create(&edit));
	assert_done(probedump_edit_relocate_by_map(edit, path));
	assert_kind(probedump_write(file, edit, 0, path), PROBEDUMP_ERROR_REFUSED);
	unlink(path);
	assert_done(probedump_write(file, edit, 0, path));
	probedump_edit_free(edit);
	probedump_close(file);
	assert_done(probedump_open(path, NULL, &file));
	assert_visited(probedump_each_probe(file, describe, &sink),
		       "0 +0 f:1;0 +4 f:2;0 +5 g:1 f:3;");
	probedump_close(file);
	unlink(path);
}
END_TEST

static uint64_t leave_the_code(void *context, uint64_t address)
{
	(void)context;
	return address + 0x100000;
}

PD_TEST(checks_judge_the_result_and_stop_the_write)
{
	char path[] = "/tmp/probedump-api-XXXXXX";
	close(mkstemp(path));
	unlink(path);
	probedump_file *file;
	probedump_edit *edit;
	assert_done(probedump_open(FILE_PATH, NULL, &file));
	assert_done(probedump_edit_create(&edit));
	assert_kind(probedump_edit_fail_if(edit, "Key"), PROBEDUMP_ERROR_REFUSED);
	assert_kind(probedump_edit_fail_if(edit, "lost-samples>5%"), PROBEDUMP_ERROR_REFUSED);
	assert_done(probedump_edit_fail_if(edit, "Key>7"));
	assert_done(probedump_edit_set_stat(edit, "Key", 8));
	assert_kind(probedump_write(file, edit, 0, path), PROBEDUMP_ERROR_ABSENT);
	ck_assert(access(path, F_OK));
	assert_done(probedump_edit_set_stat(edit, "Key", 7));
	assert_done(probedump_write(file, edit, PROBEDUMP_VERIFY, path));
	ck_assert(!unlink(path));
	assert_done(probedump_edit_relocate_by_callback(edit, leave_the_code, NULL));
	assert_kind(probedump_write(file, edit, PROBEDUMP_VERIFY, path), PROBEDUMP_ERROR_ABSENT);
	ck_assert(access(path, F_OK));
	probedump_edit_free(edit);
	probedump_close(file);
}
END_TEST

PD_TEST(a_signature_is_defeated_only_by_force)
{
	PD_SCOPED(pd_mapping) image = { 0 };
	PD_SCOPED(pd_sink) module = { 0 };
	assert_ok(pd_mapping_open(FILE_PATH, &image));
	pd_put_bytes(&module, image.bytes);
	pd_put(&module, "~Module signature appended~\n");
	probedump_file *file;
	assert_done(probedump_open_memory(module.data, module.size, NULL, &file));
	assert_kind(probedump_write(file, NULL, PROBEDUMP_PIN, "/dev/null"),
		    PROBEDUMP_ERROR_REFUSED);
	assert_done(probedump_write(file, NULL, PROBEDUMP_PIN | PROBEDUMP_FORCE, "/dev/null"));
	probedump_close(file);
}
END_TEST

PD_TEST(the_map_is_not_overwritten_after_chdir)
{
	char path[] = "/tmp/probedump-api-XXXXXX";
	const int fd = mkstemp(path), home = open(".", O_PATH);
	dprintf(fd, "%x %x\n", F + 8, F + 4);
	close(fd);
	probedump_file *file;
	probedump_edit *edit;
	assert_done(probedump_open(FILE_PATH, NULL, &file));
	assert_done(probedump_edit_create(&edit));
	ck_assert(!chdir("/tmp"));
	assert_done(probedump_edit_relocate_by_map(edit, path + strlen("/tmp/")));
	ck_assert(!fchdir(home));
	assert_kind(probedump_write(file, edit, 0, path), PROBEDUMP_ERROR_REFUSED);
	probedump_edit_free(edit);
	probedump_close(file);
	close(home);
	unlink(path);
}
END_TEST

PD_TEST(a_discriminator_is_unpacked)
{
	struct probedump_discriminator fields = { .size = sizeof(fields) };
	assert_done(probedump_decode_discriminator(7 | 5 << 3 | 100 << 19 | 2 << 26, &fields));
	ck_assert(fields.index == 5 && fields.factor == 100 &&
		  fields.type == PROBEDUMP_DIRECT_CALL && !fields.has_base);
	assert_kind(probedump_decode_discriminator(2, &fields), PROBEDUMP_ERROR_ABSENT);
}
END_TEST
