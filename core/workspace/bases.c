#include "core/workspace/bases.h"

/* Most paths are new files, and these all share one history. */
static const struct base_history of_new_file = { .has_original = true };

/* One that may be changed. */
static struct base_history *history_of(struct bases *bases, const char *path)
{
	struct base_history *known = table_get(&bases->paths, path), *history;

	if (known && known != &of_new_file)
		return known;
	history = xcalloc(1, sizeof(*history));
	if (known)
		*history = *known;
	table_put(&bases->paths, path, history);
	return history;
}

static void note_seen(struct bases *bases, const char *path, const struct base *base)
{
	const struct base_history *known = bases_get(bases, path);

	if (!known && base->state.kind == KIND_ABSENT && !base->host_changed && !base->exported)
		table_put(&bases->paths, path, (void *)&of_new_file);
	else if (!known || !known->now.exported)
		*history_of(bases, path) = (struct base_history){ *base, base->state, true };
}

static int read_record(void *context, const json_t *record, struct error *err)
{
	scoped_free char *path = field_bytes(record, "path");
	const struct base base = {
		.state = file_state_from_json(record),
		.host_changed = field_flag(record, "host_changed"),
		.exported = field_flag(record, "exported"),
	};

	if (!path)
		return error_set(err, "it has no path");
	if (field_flag(record, "replaces"))
		history_of(context, path)->now = base;
	else
		note_seen(context, path, &base);
	return 0;
}

int bases_read(struct bases *bases, struct error *err)
{
	return json_log_read(bases->session_dir, BASES_LOG, &bases->offset, read_record, bases,
			     err);
}

const struct base_history *bases_get(const struct bases *bases, const char *path)
{
	return table_get(&bases->paths, path);
}

static json_t *record_of(const char *path, const struct base *base)
{
	json_t *record = file_state_to_json(&base->state);

	field_set_text(record, "path", path);
	if (base->host_changed)
		field_set_flag(record, "host_changed", true);
	if (base->exported)
		field_set_flag(record, "exported", true);
	return record;
}

int bases_add_seen(struct bases *bases, const char *path, const struct base *base,
		   struct error *err)
{
	scoped_json *record = record_of(path, base);

	if (json_appender_add(&bases->log, bases->session_dir, BASES_LOG, record, err) < 0)
		return -1;
	note_seen(bases, path, base);
	return 0;
}

json_t *base_to_json(const char *path, const struct base *base)
{
	json_t *record = record_of(path, base);

	field_set_flag(record, "replaces", true);
	return record;
}

int bases_advance(int session_dir, const json_t *records, struct error *err)
{
	return json_log_add(session_dir, BASES_LOG, records, err);
}

static void history_free(void *history)
{
	if (history != &of_new_file)
		free(history);
}

void bases_free(struct bases *bases)
{
	table_free(&bases->paths, history_free);
	json_appender_close(&bases->log);
}
