#include "core/policy/remembered.h"

#include "core/store/directories.h"
#include "core/util/file.h"

const char *const scope_names[] = { "once", "session", "always", NULL };

static int open_scope(const struct session *session, enum scope scope, struct error *err)
{
	scoped_free char *path = scope == SCOPE_ALWAYS
					 ? directory_workspace_state(session->workspace, err)
					 : xstrdup(session->path);
	int dir = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	return path && dir < 0 ? error_errno(err, "open %s", path) : dir;
}

/* A later line about the same pattern replaces an earlier one, or revokes it. */
static int fold_answer(void *context, const json_t *line, struct error *err)
{
	scoped_free char *key = xasprintf("%s %s %s", field_text(line, "type"),
					  field_text(line, "match"), field_text(line, "match_b64"));

	if (text_index(action_names, field_text(line, "type")) < 0 || !*field_text(line, "match") ||
	    text_index(verdict_names, field_text(line, "verdict")) < 0)
		return error_set(err, "not a rule; delete that line");
	json_object_del(context, key);
	if (!field_flag(line, "revoked"))
		json_object_set_new(context, key, json_deep_copy(line));
	return 0;
}

json_t *remembered_list(const struct session *session, struct error *err)
{
	scoped_json *list = json_array();

	for (enum scope scope = SCOPE_ALWAYS; scope > (session->path ? SCOPE_ONCE : SCOPE_SESSION);
	     scope--) {
		scoped_fd int dir = open_scope(session, scope, err);
		scoped_json *rules = json_object();
		const char *key;
		json_t *rule;

		if (dir < 0 ||
		    json_log_read(dir, ANSWERS_FILE, NULL, fold_answer, rules, err) < 0) {
			error_wrap(err, "read the remembered answers");
			return NULL;
		}
		json_object_foreach(rules, key, rule) {
			field_set_text(rule, "scope", scope_names[scope]);
			json_array_append(list, rule);
		}
	}
	return json_incref(list);
}

int remembered_revoke(const struct session *session, const json_t *rule, struct error *err)
{
	scoped_fd int dir = open_scope(
		session, field_is(rule, "scope", "always") ? SCOPE_ALWAYS : SCOPE_SESSION, err);
	scoped_json *line = json_deep_copy(rule);

	json_object_del(line, "scope");
	field_set_flag(line, "revoked", true);
	return dir < 0 ? -1 : json_log_add(dir, ANSWERS_FILE, line, err);
}

static int add_rule(struct profile *profile, const json_t *line, struct error *err)
{
	int type = text_index(action_names, field_text(line, "type"));
	int verdict = text_index(verdict_names, field_text(line, "verdict"));
	scoped_free char *pattern = field_bytes(line, "match");
	scoped_free char *note = field_bytes(line, "note");
	struct section *section = &profile->sections[rule_type_for((enum action_type)type)];

	if (rule_init(array_push(section->rules, section->count), (enum action_type)type,
		      (enum verdict)verdict, pattern, note,
		      field_is(line, "scope", "always") ? "the user's answer, always"
							: "the user's answer, this session",
		      err) < 0)
		return error_wrap(err, "read the remembered answers");
	return 0;
}

/* Whether the line is a workspace's allow rule that is neither loaded nor among `own`. */
static bool is_foreign_allowance(const struct policy *policy, const json_t *line,
				 const struct strlist *own)
{
	const struct profile *top = &policy->layers[policy->count - 1];
	const int type = text_index(action_names, field_text(line, "type"));
	const struct section *section = &top->sections[rule_type_for((enum action_type)type)];
	scoped_free char *pattern = field_bytes(line, "match");

	for (size_t i = 0; top->remembered && i < section->count; i++)
		if (section->rules[i].verdict == VERDICT_ALLOW &&
		    text_equal(section->rules[i].pattern, pattern))
			return false;
	return field_is(line, "scope", "always") && field_is(line, "verdict", "allow") &&
	       !strlist_has(own, pattern);
}

/* `own` has the patterns that this session has just saved, or has inherited. */
static int load(struct policy *policy, const struct session *session, const struct strlist *own,
		struct error *err)
{
	scoped_json *list = remembered_list(session, err);
	struct profile profile = { .remembered = true };

	if (!list)
		return -1;
	profile.name = xstrdup("remembered");
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *line = json_array_get(list, i);

		if (policy->tightened && is_foreign_allowance(policy, line, own))
			continue;
		if (add_rule(&profile, line, err) < 0) {
			profile_free(&profile);
			return -1;
		}
	}
	if (policy->count && policy->layers[policy->count - 1].remembered)
		profile_free(&policy->layers[--policy->count]);
	*array_push(policy->layers, policy->count) = profile;
	return 0;
}

int remembered_load(struct policy *policy, const struct session *session, struct error *err)
{
	return load(policy, session, &(struct strlist){ 0 }, err);
}

static int read_allowance(void *patterns, const json_t *line, struct error *err UNUSED)
{
	char *pattern = field_bytes(line, "allow");

	if (pattern)
		strlist_adopt(patterns, pattern);
	return 0;
}

int remembered_start(struct policy *policy, const struct session *session, struct error *err)
{
	scoped_strlist inherited = { 0 };

	policy->tightened = file_exists(session->dir, SESSION_TIGHTENED);
	if (policy->tightened && json_log_read(session->dir, SESSION_TIGHTENED, NULL,
					       read_allowance, &inherited, err) < 0)
		return -1;
	return load(policy, session, &inherited, err);
}

void remembered_add_allowances(json_t *lines, const struct policy *policy)
{
	const struct profile *top = &policy->layers[policy->count - 1];

	for (size_t type = 0; top->remembered && type < ARRAY_SIZE(top->sections); type++) {
		const struct section *section = &top->sections[type];

		array_foreach(const struct rule, rule, section->rules, section->count) {
			scoped_json *line = json_object();

			field_set_text(line, "allow", rule->pattern);
			if (rule->verdict == VERDICT_ALLOW)
				json_array_append(lines, line);
		}
	}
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

		/* A bad line would make every later run fail, so the pattern is checked first. */
		if (rule_init(&rule, type, verdict, patterns->items[i], NULL, "", err) < 0)
			return -1;
		rule_free(&rule);
		field_set_text(line, "type", action_names[rule_type_for(type)]);
		field_set_text(line, "verdict", verdict_names[verdict]);
		field_set_text(line, "match", patterns->items[i]);
		field_set_text(line, "note", note);
		json_array_append(lines, line);
	}
	if (dir < 0 || json_log_add(dir, ANSWERS_FILE, lines, err) < 0)
		return error_wrap(err, "remember the answer");
	return load(policy, session, patterns, err);
}

int remembered_watch_open(struct remembered_watch *watch, const struct session *session,
			  struct error *err)
{
	*watch = (struct remembered_watch){ .dirs = { open_scope(session, SCOPE_ALWAYS, err),
						      session->dir } };
	return watch->dirs[0] < 0 ? -1 : 0;
}

bool remembered_watch_has_changed(struct remembered_watch *watch)
{
	bool has_changed = false;

	for (size_t i = 0; i < ARRAY_SIZE(watch->dirs); i++) {
		const struct stat *seen = &watch->seen[i];
		struct stat now = { 0 };

		fstatat(watch->dirs[i], ANSWERS_FILE, &now, 0);
		has_changed |= now.st_ino != seen->st_ino || now.st_size != seen->st_size ||
			       now.st_mtim.tv_sec != seen->st_mtim.tv_sec ||
			       now.st_mtim.tv_nsec != seen->st_mtim.tv_nsec;
		watch->seen[i] = now;
	}
	return has_changed;
}
