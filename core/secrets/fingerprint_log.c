#include "core/secrets/fingerprint_log.h"

#include "core/secrets/fingerprints.h"
#include "core/util/hash.h"

#define SALT_LENGTH 32

struct log_reader {
	struct known_values *values;
	bool with_stand_ins;
};

/* The first line holds the salt, and each later line holds one fingerprint. */
static int read_line(void *context, const json_t *line, struct error *err)
{
	const struct log_reader *reader = context;
	struct known_values *values = reader->values;

	if (!values->fingerprints) {
		values->fingerprints = fingerprints_new(field_text(line, "salt"));
		return *field_text(line, "salt") ? 0 : error_set(err, "it has no salt");
	}
	if (reader->with_stand_ins && *field_text(line, STAND_IN_FIELD))
		known_values_add(values, "a stand-in", field_text(line, STAND_IN_FIELD), true);
	return fingerprints_load(values->fingerprints, line, err);
}

static int read_log(const struct session *session, struct known_values *values, bool with_stand_ins,
		    struct error *err)
{
	if (session->pack ||
	    json_log_read(session->dir, FINGERPRINTS_LOG, NULL, read_line,
			  &(struct log_reader){ values, with_stand_ins }, err) == 0)
		return 0;
	error_hint(err, "delete that file in %s to go on without the session's earlier secrets",
		   session->path);
	return -1;
}

/* Taking a value's fingerprint also stops the slower search for that value by its fingerprint. */
static void take_fingerprints(struct fingerprint_log *log, struct known_values *values)
{
	while (values->fingerprints && log->value_count < values->count) {
		json_t *line =
			fingerprints_take(values->fingerprints, &values->items[log->value_count++]);

		if (line)
			json_array_append_new(log->unsaved, line);
	}
}

int fingerprint_log_save(struct fingerprint_log *log, const struct session *session,
			 struct known_values *values, struct error *err)
{
	char salt[SALT_LENGTH + 1];

	if (!log->unsaved) {
		log->unsaved = json_array();
		if (read_log(session, values, false, err) < 0)
			return -1;
	}
	if (!values->fingerprints) {
		hash_random(salt, SALT_LENGTH);
		values->fingerprints = fingerprints_new(salt);
		json_array_append_new(log->unsaved, json_pack("{ss}", "salt", salt));
	}
	take_fingerprints(log, values);
	if (json_array_size(log->unsaved) &&
	    json_log_add(session->dir, FINGERPRINTS_LOG, log->unsaved, err) < 0)
		return -1;
	return json_array_clear(log->unsaved);
}

int fingerprint_log_load(const struct session *session, struct known_values *values,
			 bool with_stand_ins, struct error *err)
{
	scoped_json *unsaved = json_array();

	if (read_log(session, values, with_stand_ins, err) < 0)
		return -1;
	take_fingerprints(&(struct fingerprint_log){ .unsaved = unsaved }, values);
	return 0;
}
