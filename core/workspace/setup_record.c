#include "core/workspace/setup_record.h"

#include <fcntl.h>

#include "core/util/path.h"

SCHEMA_DEFINE(setup_record, SETUP_RECORD_FIELDS)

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
	schema_from_json(setup_record_schema(), record, object);
	return path_is_plain(record->snapshot)
		       ? 0
		       : error_set(err, "session %s: " SETUP_RECORD " is damaged", session->id);
}

int setup_record_save(const struct setup_record *record, const struct session *session,
		      struct error *err)
{
	scoped_json *object = schema_to_json(setup_record_schema(), record, json_object());

	return json_save(session->dir, SETUP_RECORD, object, err);
}

void setup_record_free(struct setup_record *record)
{
	schema_free(setup_record_schema(), record);
}
