#include "pgo/perf/perf_samples.h"

#include <linux/perf_event.h>

#include "base/numbering.h"

/* In a buffer of stored records, this comes before the body of each. */
struct stored {
	uint64_t offset, order;
	uint32_t type;
	uint16_t misc, size;
};

struct pd_waiting_sample {
	size_t at;	  /* its offset in the emitter's `records` */
	uint32_t earlier; /* the one before it with the same cookie, or PD_NONE */
	bool is_emitted;
};

void pd_store_record(struct pd_sink *store, const struct pd_perf_record *record, uint64_t order)
{
	const struct stored stored = { record->offset, order, record->type, record->misc,
				       (uint16_t)record->body.size };
	pd_put_data(store, &stored, sizeof(stored));
	pd_put_bytes(store, record->body);
}

struct pd_perf_record pd_stored_record(const struct pd_sink *store, size_t *at, uint64_t *order)
{
	struct stored stored;
	memcpy(&stored, store->data + *at, sizeof(stored));
	const struct pd_bytes body = { store->data + *at + sizeof(stored), stored.size };
	*at += sizeof(stored) + stored.size;
	*order = stored.order;
	return (struct pd_perf_record){ stored.type, stored.misc, body, stored.offset };
}

struct pd_error *pd_sample_emitter_init(const struct pd_perf_header *header,
					struct pd_sample_emitter *ret)
{
	ret->header = header;
	ret->scratch = malloc(sizeof(*ret->scratch));
	return ret->scratch ? NULL : pd_no_memory();
}

void pd_sample_emitter_deinit(struct pd_sample_emitter *emitter)
{
	free(emitter->scratch);
	pd_sink_deinit(&emitter->records);
	pd_vec_free(&emitter->waiting);
	pd_vec_free(&emitter->counts);
	pd_vec_free(&emitter->times);
	pd_u64map_deinit(&emitter->by_cookie);
	pd_u64map_deinit(&emitter->by_counter);
	pd_u64map_deinit(&emitter->by_pid);
}

uint64_t pd_latest_sample_time(const struct pd_sample_emitter *emitter, uint32_t pid)
{
	const uint32_t number = pd_u64map_get(&emitter->by_pid, pid);
	return number == PD_NONE ? 0 : emitter->times.items[number];
}

/* Passes on a sample for each other member of the group whose count has grown. */
static struct pd_error *emit_followers(struct pd_sample_emitter *emitter,
				       const struct pd_perf_sample *sample)
{
	const struct pd_perf_header *header = emitter->header;
	const struct pd_recording_consumer *consumer = &header->recording->consumer;
	struct pd_raw_sample raw = sample->raw;
	raw.is_follower = true;
	for (size_t at = 0; at < sample->members.size; at += sample->member_size) {
		const uint8_t *member = sample->members.data + at;
		const uint64_t count = pd_load_u64(member, header->big_endian);
		const uint64_t id = pd_load_u64(member + sizeof(count), header->big_endian);
		const uint32_t attr = pd_u64map_get(&header->attr_by_id, id);
		if (attr == PD_NONE || &header->attrs.items[attr] == sample->attr)
			continue;
		const uint64_t key =
			pd_hash_mix(id) ^ (sample->attr->is_inherited ? sample->thread : 0);
		const uint32_t counter =
			pd_vec_find_or_add(&emitter->counts, &emitter->by_counter, key, 0);
		if (counter == PD_NONE)
			return pd_no_memory();
		uint64_t *last = &emitter->counts.items[counter];
		raw.event = header->attrs.items[attr].event;
		raw.period = count - PD_MIN(count, *last);
		*last = count;
		if (raw.period)
			PD_TRY(consumer->sample(consumer->context, &raw));
	}
	return NULL;
}

PD_INLINE struct pd_error *emit(struct pd_sample_emitter *emitter,
				const struct pd_perf_sample *sample)
{
	struct pd_recording *recording = emitter->header->recording;
	if (!sample->raw.repeat) {
		recording->malformed++;
		return NULL;
	}
	if (emitter->keeps_times) {
		const uint32_t process =
			pd_vec_find_or_add(&emitter->times, &emitter->by_pid, sample->raw.pid, 0);
		if (process == PD_NONE)
			return pd_no_memory();
		uint64_t *latest = &emitter->times.items[process];
		*latest = PD_MAX(*latest, sample->raw.time);
	}
	PD_TRY(recording->consumer.sample(recording->consumer.context, &sample->raw));
	return sample->members.size ? emit_followers(emitter, sample) : NULL;
}

/* Passes on a sample that has waited. */
static struct pd_error *emit_waiting(struct pd_sample_emitter *emitter,
				     struct pd_waiting_sample *waiting, struct pd_bytes frames)
{
	uint64_t order;
	size_t at = waiting->at;
	const struct pd_perf_record record = pd_stored_record(&emitter->records, &at, &order);
	struct pd_perf_sample sample;
	PD_TRY(pd_decode_sample(emitter->header, emitter->header->recording->path, &record, order,
				frames, emitter->scratch, &sample));
	waiting->is_emitted = true;
	emitter->still_waiting--;
	return emit(emitter, &sample);
}

struct pd_error *pd_emit_waiting_samples(struct pd_sample_emitter *emitter)
{
	pd_vec_each(waiting, &emitter->waiting) {
		if (!waiting->is_emitted)
			PD_TRY(emit_waiting(emitter, waiting, (struct pd_bytes){ 0 }));
	}
	emitter->waiting.count = emitter->records.size = 0;
	pd_u64map_deinit(&emitter->by_cookie);
	emitter->by_cookie = (struct pd_u64map){ 0 };
	return NULL;
}

static struct pd_error *keep_waiting(struct pd_sample_emitter *emitter,
				     const struct pd_perf_record *record, uint64_t order,
				     uint64_t cookie)
{
	if (emitter->records.size > PD_MAX_ROUND_BYTES)
		PD_TRY(pd_emit_waiting_samples(emitter));
	uint32_t *last = pd_u64map_at(&emitter->by_cookie, cookie);
	if (!last || !pd_vec_push(&emitter->waiting, (struct pd_waiting_sample){
							     emitter->records.size, *last, false }))
		return pd_no_memory();
	*last = (uint32_t)emitter->waiting.count - 1;
	emitter->still_waiting++;
	pd_store_record(&emitter->records, record, order);
	return emitter->records.error ? pd_no_memory() : NULL;
}

static struct pd_error *take_deferred(struct pd_sample_emitter *emitter, const char *path,
				      const struct pd_perf_record *record)
{
	uint64_t cookie;
	struct pd_bytes frames;
	PD_TRY(pd_decode_deferred(emitter->header, path, record, &cookie, &frames));
	for (uint32_t i = pd_u64map_get(&emitter->by_cookie, cookie);
	     i != PD_NONE && !emitter->waiting.items[i].is_emitted;
	     i = emitter->waiting.items[i].earlier)
		PD_TRY(emit_waiting(emitter, &emitter->waiting.items[i], frames));
	/* With nothing left to emit, this only frees the room. */
	return emitter->still_waiting ? NULL : pd_emit_waiting_samples(emitter);
}

struct pd_error *pd_emit_samples(struct pd_sample_emitter *emitter, const char *path,
				 const struct pd_perf_record *record, uint64_t order)
{
	if (record->type != PERF_RECORD_SAMPLE)
		return take_deferred(emitter, path, record);
	struct pd_perf_sample sample;
	PD_TRY(pd_decode_sample(emitter->header, path, record, order, (struct pd_bytes){ 0 },
				emitter->scratch, &sample));
	return sample.cookie ? keep_waiting(emitter, record, order, sample.cookie)
			     : emit(emitter, &sample);
}
