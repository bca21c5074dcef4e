/* The library's edits: collecting them in a probedump_edit, and writing the edited file. */
#include "edit/edit.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "api/check.h"
#include "api/file.h"
#include "pgo/perf/overwrite.h"

struct probedump_edit {
	struct pd_stat_edits stats;
	struct pd_address_map map;
	char *map_path; /* NULL if no map was read */
	int map_fd;	/* kept open, to recognize the map's file if it is named as the output */
	probedump_relocator *relocate;
	void *context;
	struct pd_api_conditions conditions;
};

probedump_error *probedump_edit_create(probedump_edit **edit)
{
	*edit = calloc(1, sizeof(**edit));
	return pd_api_result(NULL, *edit ? NULL : pd_no_memory());
}

void probedump_edit_free(probedump_edit *edit)
{
	if (!edit)
		return;
	pd_stat_edits_deinit(&edit->stats);
	pd_address_map_deinit(&edit->map);
	pd_api_conditions_deinit(&edit->conditions);
	if (edit->map_path)
		close(edit->map_fd);
	free(edit->map_path);
	free(edit);
}

static probedump_error *add_edit(probedump_edit *edit, struct pd_stat_edit own)
{
	const char *why = pd_stat_edit_check(&own);
	return pd_api_result(NULL, why ? pd_api_misuse(why) : pd_stat_edits_add(&edit->stats, own));
}

static probedump_error *edit_stat(probedump_edit *edit, enum pd_stat_action action, const char *key,
				  uint64_t value)
{
	return add_edit(edit, (struct pd_stat_edit){ action, pd_bytes_of(key), .value = value });
}

probedump_error *probedump_edit_set_label(probedump_edit *edit, const char *key, const char *text)
{
	return add_edit(edit, (struct pd_stat_edit){ PD_STAT_SET_LABEL, pd_bytes_of(key),
						     .label = pd_bytes_of(text) });
}

probedump_error *probedump_edit_set_stat(probedump_edit *edit, const char *key, uint64_t sum)
{
	return edit_stat(edit, PD_STAT_SET, key, sum);
}

probedump_error *probedump_edit_add_stat(probedump_edit *edit, const char *key, uint64_t amount)
{
	return edit_stat(edit, PD_STAT_ADD, key, amount);
}

probedump_error *probedump_edit_remove_stat(probedump_edit *edit, const char *key)
{
	return edit_stat(edit, PD_STAT_REMOVE, key, 0);
}

probedump_error *probedump_edit_fail_if(probedump_edit *edit, const char *condition)
{
	return pd_api_result(NULL, pd_api_conditions_add(&edit->conditions, condition));
}

static struct pd_error *require_first_relocation(const probedump_edit *edit)
{
	return edit->map_path || edit->relocate ? pd_api_misuse("an edit relocates only once")
						: NULL;
}

static struct pd_error *read_map(probedump_edit *edit, const char *path)
{
	PD_TRY(require_first_relocation(edit));
	/* The line reader would take - for standard input. */
	PD_FREE char *copy = strdup(strcmp(path, "-") ? path : "./-");
	PD_SCOPED(pd_lines) lines = { 0 };
	PD_SCOPED(pd_address_map) map = { 0 };
	PD_TRY(copy ? pd_lines_open(copy, &lines) : pd_no_memory());
	PD_TRY(pd_address_map_read(&map, &lines));
	edit->map_fd = fcntl(lines.fd, F_DUPFD_CLOEXEC, 0);
	if (edit->map_fd < 0)
		return pd_error_system(errno, "%s", path);
	edit->map = map;
	map = (struct pd_address_map){ 0 };
	edit->map.path = edit->map_path = PD_TAKE(copy);
	return NULL;
}

probedump_error *probedump_edit_relocate_by_map(probedump_edit *edit, const char *path)
{
	return pd_api_result(NULL, read_map(edit, path));
}

probedump_error *probedump_edit_relocate_by_callback(probedump_edit *edit,
						     probedump_relocator *relocate, void *context)
{
	struct pd_error *error = require_first_relocation(edit);
	if (!error) {
		edit->relocate = relocate;
		edit->context = context;
	}
	return pd_api_result(NULL, error);
}

/* An address map that is being filled with the answers of the caller's callback. */
struct map_builder {
	const probedump_edit *edit;
	struct pd_address_map *map;
	struct pd_error *error;
};

/*
 * Adds the rule for one address. Asks the callback once for each address. An address that does not
 * move gets a rule too, because an empty map would be refused.
 */
static int add_rule(void *context, const struct probedump_probe *probe)
{
	struct map_builder *builder = context;
	const size_t count = builder->map->rules.count;
	if (count && builder->map->rules.items[count - 1].first == probe->address)
		return 0;
	const uint64_t target = builder->edit->relocate(builder->edit->context, probe->address);
	const struct pd_rule rule = { .first = probe->address,
				      .last = probe->address,
				      .line = count + 1,
				      .count = target != PD_DELETED_ADDRESS,
				      .kind = PD_MOVE_ADDRESS };
	builder->error = pd_address_map_add(builder->map, rule, &target);
	return builder->error != NULL;
}

static struct pd_error *map_by_callback(probedump_file *file, const probedump_edit *edit,
					struct pd_address_map *map)
{
	struct map_builder builder = { edit, map, NULL };
	map->path = "(callback)";
	PD_TRY((struct pd_error *)probedump_lookup_range(file, 0, UINT64_MAX, add_rule, &builder));
	return builder.error ? builder.error : pd_address_map_finish(map);
}

/* The caller holds the file's lock, because this may search for the debug file. */
static struct pd_error *require_not_input(probedump_file *file, const probedump_edit *edit,
					  const char *path)
{
	struct pd_input_stamp inputs[3] = { file->stamp };
	size_t count = file->mapping.bytes.data != NULL;
	const struct pd_elf *debug = pd_binary_debug_file(file->binary);
	if (debug)
		PD_TRY(pd_stamp_input(debug->path, pd_binary_debug_fd(file->binary),
				      &inputs[count++]));
	if (edit->map_path)
		PD_TRY(pd_stamp_input(edit->map_path, edit->map_fd, &inputs[count++]));
	return pd_require_not_input(path, inputs, count);
}

static struct pd_error *check(probedump_file *file, const probedump_edit *edit, uint32_t flags,
			      struct pd_atomic_file *output)
{
	PD_SCOPED(pd_mapping) result = { 0 };
	PD_TRY(pd_atomic_file_map(output, &result));
	struct pd_elf *elf;
	PD_TRY(pd_elf_open(pd_binary_elf(file->binary)->path, result.bytes, true, &elf));
	PD_AUTO(pd_binary) *edited = NULL;
	PD_TRY(pd_binary_create(elf, pd_binary_options(file->binary), &edited));
	PD_TRY(pd_api_test_conditions(&edit->conditions, edited, output->path));
	return flags & PROBEDUMP_VERIFY ? pd_api_verify(edited, output->path) : NULL;
}

static struct pd_error *emit(probedump_file *file, const probedump_edit *edit, uint32_t flags,
			     const struct pd_rewrite *rewrite, const char *path)
{
	const bool is_checked = edit->conditions.count || flags & PROBEDUMP_VERIFY;
	const bool is_mapped = file->mapping.bytes.data;
	const mode_t mode = is_mapped ? file->stamp.status.st_mode & ACCESSPERMS : ACCESSPERMS;
	const struct pd_atomic_options how = { .mode = mode,
					       .is_held = is_checked,
					       .reporter = &file->reporter };
	PD_SCOPED(pd_atomic_file) output = { 0 };
	PD_TRY(pd_atomic_file_open(path, how, &output));
	pd_rewrite_emit(rewrite, is_mapped ? file->mapping.fd : -1, &output, NULL);
	if (is_checked)
		PD_TRY(check(file, edit, flags, &output));
	PD_TRY(pd_atomic_file_close(&output));
	if (is_mapped)
		PD_TRY(pd_require_unchanged(&file->stamp));
	return file->out_of_memory ? pd_no_memory() : pd_atomic_file_commit(&output);
}

static struct pd_error *write_edited(probedump_file *file, const probedump_edit *edit,
				     uint32_t flags, const char *path)
{
	if (flags & ~(uint32_t)(PROBEDUMP_PIN | PROBEDUMP_DROP_DELETED | PROBEDUMP_ADD_INDEX |
				PROBEDUMP_REPAIR | PROBEDUMP_VERIFY | PROBEDUMP_FORCE))
		return pd_api_misuse("a flag of probedump_write is unknown");
	PD_TRY(PD_LOCKED(file, require_not_input(file, edit, path)));
	PD_TRY(pd_require_no_recording(path));
	PD_SCOPED(pd_address_map) callback_map = { 0 };
	if (edit->relocate)
		PD_TRY(map_by_callback(file, edit, &callback_map));
	const struct pd_edits edits = {
		.stats = edit->stats.list.count ? &edit->stats : NULL,
		.map = edit->relocate	? &callback_map
		       : edit->map_path ? &edit->map
					: NULL,
		.pin = flags & PROBEDUMP_PIN,
		.repair = flags & PROBEDUMP_REPAIR,
		.drop_deleted = flags & PROBEDUMP_DROP_DELETED,
		.add_index = flags & PROBEDUMP_ADD_INDEX,
		.force = flags & PROBEDUMP_FORCE,
	};
	/* The plan parses the image for itself, so it needs no lock and look-ups can go on. */
	PD_SCOPED(pd_edit_plan) plan = { 0 };
	PD_TRY(pd_plan_edits(pd_binary_elf(file->binary), pd_binary_options(file->binary), &edits,
			     &plan));
	return emit(file, edit, flags, &plan.rewrite, path);
}

probedump_error *probedump_write(probedump_file *file, const probedump_edit *edit, uint32_t flags,
				 const char *path)
{
	static const probedump_edit none;
	return pd_api_result(file, write_edited(file, edit ? edit : &none, flags, path));
}
