#include "core/policy/remembered.h"

#include "core/base/file.h"
#include "core/store/places.h"

#define ANSWERS_FILE "answers.jsonl"

const char *const scope_names[] = { "once", "session", "always", NULL };

struct reading {
	struct profile *profile;
	const char *origin;
};

static int open_scope(const struct session *session, enum scope scope, struct error *err)
{
	scoped_free char *path = scope == SCOPE_ALWAYS ? place_workspace_state(session->workspace, err)
						       : xstrdup(session->path);
	int dir = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	return path && dir < 0 ? error_errno(err, "open %s", path) : dir;
}

static int read_answer(void *context, const json_t *line, struct error *err)
{
	const struct reading *reading = context;
	int type = text_index(action_names, field_text(line, "type"));
	int verdict = text_index(verdict_names, field_text(line, "verdict"));
	scoped_free char *pattern = field_bytes(line, "match");
	scoped_free char *note = field_bytes(line, "note");
	struct section *section;
	struct rule rule;

	if (type < 0 || verdict < 0 || !pattern)
		return error_set(err, "not a rule; delete that line");
	if (rule_init(&rule, (enum action_type)type, (enum verdict)verdict, pattern, note,
		      reading->origin, err) < 0)
		return -1;
	section = &reading->profile->sections[type];
	*array_push(section->rules, section->count) = rule;
	return 0;
}

static int read_scope(struct profile *profile, const struct session *session, enum scope scope,
		      struct error *err)
{
	scoped_fd int dir = open_scope(session, scope, err);
	struct reading reading = {
		profile,
		scope == SCOPE_ALWAYS ? "the user's answer, always" : "the user's answer, this session",
	};

	return dir < 0 ? -1 : json_log_read(dir, ANSWERS_FILE, NULL, read_answer, &reading, err);
}

int remembered_load(struct policy *policy, const struct session *session, struct error *err)
{
	struct profile profile = { .name = xstrdup("remembered"), .remembered = true };

	if (read_scope(&profile, session, SCOPE_ALWAYS, err) < 0 ||
	    read_scope(&profile, session, SCOPE_SESSION, err) < 0) {
		profile_free(&profile);
		return error_wrap(err, "read the remembered answers");
	}
	if (policy->count && policy->layers[policy->count - 1].remembered)
		profile_free(&policy->layers[--policy->count]);
	*array_push(policy->layers, policy->count) = profile;
	return 0;
}

int remembered_add(struct policy *policy, const struct session *session, enum scope scope,
		   enum action_type type, enum verdict verdict, const struct strlist *patterns,
		   const char *note, struct error *err)
{
	scoped_fd int dir = open_scope(session, scope, err);
	scoped_json *lines = json_array();

	for (size_t i = 0; dir >= 0 && i < patterns->count; i++) {
		scoped_json *line = json_object();
		struct rule rule;

		/* A line that cannot be read back would stop every later run. */
		if (rule_init(&rule, type, verdict, patterns->items[i], NULL, "", err) < 0)
			return -1;
		rule_free(&rule);
		field_set_text(line, "type", action_names[type]);
		field_set_text(line, "verdict", verdict_names[verdict]);
		field_set_text(line, "match", patterns->items[i]);
		field_set_text(line, "note", note);
		json_array_append(lines, line);
	}
	if (dir < 0 || json_log_add(dir, ANSWERS_FILE, lines, err) < 0)
		return error_wrap(err, "remember the answer");
	return remembered_load(policy, session, err);
}
