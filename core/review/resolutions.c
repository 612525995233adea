#include "core/review/resolutions.h"

#define RESOLUTIONS_LOG "resolutions.jsonl"

int resolutions_add(int session_dir, const struct resolution *resolution, struct error *err)
{
	scoped_json *record = json_pack("{s[o] s[o] so so so}", "before",
					base_to_json(resolution->path, &resolution->before),
					"after", base_to_json(resolution->path, &resolution->after),
					"old", file_state_to_json(&resolution->before.state), "new",
					file_state_to_json(&resolution->after.state), "outcome",
					file_state_to_json(&resolution->outcome));

	field_set_text(record, "path", resolution->path);
	return json_log_add(session_dir, RESOLUTIONS_LOG, record, err);
}

static int collect(void *context, const json_t *record, struct error *err UNUSED)
{
	return json_array_insert_new(context, 0, json_deep_copy(record));
}

static int follow(struct bases *bases, const struct transaction *transaction, const json_t *record,
		  struct error *err)
{
	scoped_free char *path = field_bytes(record, "path");
	const struct step *step = path ? table_get(&transaction->by_path, path) : NULL;
	const struct base_history *known = step ? bases_get(bases, path) : NULL;
	const struct file_state outcome = file_state_from_json(json_object_get(record, "outcome"));
	bool is_resolved = step && file_state_same(&step->after, &outcome);
	const struct file_state wrong =
		file_state_from_json(json_object_get(record, is_resolved ? "old" : "new"));

	if (!known || !file_state_same(&known->now.state, &wrong))
		return 0;
	if (bases_advance(bases->session_dir,
			  json_object_get(record, is_resolved ? "after" : "before"), err) < 0)
		return -1;
	return bases_read(bases, err);
}

int resolutions_follow(struct bases *bases, const struct transaction *transaction,
		       struct error *err)
{
	scoped_json *newest_first = json_array();

	if (json_log_read(bases->session_dir, RESOLUTIONS_LOG, NULL, collect, newest_first, err) <
	    0)
		return -1;
	for (size_t i = 0; i < json_array_size(newest_first); i++)
		if (follow(bases, transaction, json_array_get(newest_first, i), err) < 0)
			return -1;
	return 0;
}
