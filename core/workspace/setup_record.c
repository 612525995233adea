#include "core/workspace/setup_record.h"

#include <fcntl.h>

#include "core/util/path.h"

bool setup_record_exists(const struct session *session)
{
	return faccessat(session->dir, SETUP_RECORD, F_OK, 0) == 0;
}

int setup_record_load(struct setup_record *record, const struct session *session, struct error *err)
{
	scoped_json *object = json_read(session->dir, SETUP_RECORD, err);

	if (!object && err->code == ENOENT)
		return error_set(
			err,
			"session %s is of an earlier release, and cannot be upgraded while "
			"it runs; end it with 'fumehood stop -s %s'",
			session->id, session->id);
	if (!object)
		return error_wrap(err, "session %s", session->id);
	record->snapshot = field_bytes_or_empty(object, "snapshot");
	snapshot_rules_from_json(&record->rules, json_object_get(object, "rules"));
	field_list(object, "beside", &record->beside);
	return path_is_plain(record->snapshot)
		       ? 0
		       : error_set(err, "session %s: " SETUP_RECORD " is damaged", session->id);
}

int setup_record_save(const struct setup_record *record, const struct session *session,
		      struct error *err)
{
	scoped_json *object = json_pack("{ss so}", "snapshot", record->snapshot, "rules",
					snapshot_rules_to_json(&record->rules));

	field_set_list(object, "beside", &record->beside);
	return json_save(session->dir, SETUP_RECORD, object, err);
}

void setup_record_free(struct setup_record *record)
{
	free(record->snapshot);
	snapshot_rules_free(&record->rules);
	strlist_free(&record->beside);
}
