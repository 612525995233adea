#include "core/workspace/bases.h"

#include <sys/file.h>

#include "core/store/directories.h"

static const char *const source_names[] = { "blobs", "snapshot", "workspace", NULL };

struct base base_from_json(const json_t *record)
{
	int source = text_index(source_names, field_text(record, "in"));
	struct base base = {
		.state = file_state_from_json(record),
		.source = source < 0 ? BASE_IN_BLOBS : (enum base_source)source,
		.host_changed = field_flag(record, "host_changed"),
		.exported = field_flag(record, "exported"),
		.synced = field_flag(record, "synced"),
		.written = field_number(record, "written"),
	};

	if (source < 0 && file_state_has_content(&base.state) && !*base.state.digest.hex)
		base.source = BASE_IN_WORKSPACE;
	return base;
}

json_t *base_to_json(const char *path, const struct base *base)
{
	json_t *record = file_state_to_json(&base->state);

	field_set_text(record, "path", path);
	field_set_text(record, "in", base->source ? source_names[base->source] : NULL);
	if (base->host_changed)
		field_set_flag(record, "host_changed", true);
	if (base->exported)
		field_set_flag(record, "exported", true);
	if (base->synced)
		field_set_flag(record, "synced", true);
	if (base->written)
		field_set_number(record, "written", base->written);
	field_set_flag(record, "replaces", true);
	return record;
}

static void remember_user_edit(struct base_history *history, const struct base *after)
{
	struct base_move *edits = history->user_edits;

	if (history->user_edit_count == USER_EDITS_MAX) {
		edits[1].before = edits[0].before;
		memmove(edits, edits + 1, --history->user_edit_count * sizeof(*edits));
	}
	history->user_edits = xrealloc(edits, history->user_edit_count + 1, sizeof(*edits));
	history->user_edits[history->user_edit_count++] =
		(struct base_move){ history->now, *after };
}

static int read_record(void *context, const json_t *record, struct error *err)
{
	struct bases *bases = context;
	scoped_free char *path = field_bytes(record, "path");
	const struct base base = base_from_json(record);
	struct base_history *history = path ? table_get(&bases->paths, path) : NULL;

	if (!path)
		return error_set(err, "it has no path");
	/* Format 1 also recorded what the jail saw before a write. An export takes precedence. */
	if (history && history->now.exported && !field_flag(record, "replaces"))
		return 0;
	if (!history) {
		table_put(&bases->paths, path, history = xcalloc(1, sizeof(*history)));
		history->now.source = BASE_IN_SNAPSHOT;
	}
	if (base.synced && base.source == BASE_IN_BLOBS &&
	    (history->now.source == BASE_IN_SNAPSHOT ||
	     (history->now.source == BASE_IN_BLOBS &&
	      !file_state_same(&base.state, &history->now.state))))
		remember_user_edit(history, &base);
	if (json_object_get(record, "renamed_from")) {
		free(history->renamed_from);
		history->renamed_from = field_bytes(record, "renamed_from");
	}
	history->now = base;
	history->record_count++;
	history->was_exported |= base.exported;
	history->was_synced |= base.synced;
	return 0;
}

int bases_read(struct bases *bases, struct error *err)
{
	return json_log_read(bases->session_dir, BASES_LOG, &bases->offset, read_record, bases,
			     err);
}

int bases_lock(int session_dir, struct error *err)
{
	int lock = directory_lock(session_dir, ".", LOCK_EX);

	return lock < 0 ? error_errno(err, "lock the session's bases") : lock;
}

int bases_catch_up(struct bases *bases, struct error *err)
{
	scoped_fd int lock = bases_lock(bases->session_dir, err);
	off_t before = bases->offset;

	return lock < 0 || bases_read(bases, err) < 0 ? -1 : bases->offset != before;
}

const struct base_history *bases_get(const struct bases *bases, const char *path)
{
	return table_get(&bases->paths, path);
}

int bases_advance(int session_dir, const json_t *records, struct error *err)
{
	return json_log_add(session_dir, BASES_LOG, records, err);
}

static void history_free(void *history)
{
	free(((struct base_history *)history)->user_edits);
	free(((struct base_history *)history)->renamed_from);
	free(history);
}

void bases_free(struct bases *bases)
{
	table_free(&bases->paths, history_free);
}
