#include "core/journal/action.h"

#include "core/base/escape.h"
#include "core/base/path.h"

/* Verdicts rest on the whole argv; the journal keeps this much of it. */
#define RECORDED_ARGV_MAX (256 << 10)
#define REFUSAL_SUBJECT_MAX 200

const char *const severity_names[] = { "low", "medium", "high", NULL };
const char *const turn_role_names[] = { "prompt", "reply", "call", "result", NULL };
const char *const action_names[] = { "exec", "write", "connect", "http", NULL };
const char *const role_names[] = { "command", "shell", "assistant", NULL };
const char *const op_names[] = {
	"create", "modify", "delete", "rename", "mkdir", "link", "chmod", "read", NULL,
};
const char *const verdict_names[] = { "deny", "ask", "allow", NULL };
const char *const decider_names[] = {
	"guard", "rule", "default", "cover", "user", "unattended", NULL,
};

static void set_if(json_t *object, const char *key, bool flag)
{
	if (flag)
		field_set_flag(object, key, true);
}

const char *action_event_type(const struct action *action)
{
	return action->type == ACTION_WRITE && action->op == OP_READ ? "read"
								     : action_names[action->type];
}

static void exec_to_json(const struct action *action, json_t *object)
{
	struct strlist kept = { .items = action->argv.items };

	for (size_t bytes = 0; kept.count < action->argv.count; kept.count++) {
		bytes += strlen(kept.items[kept.count]) + 1;
		if (bytes > RECORDED_ARGV_MAX)
			break;
	}
	field_set_list(object, "argv", &kept);
	if (kept.count < action->argv.count)
		field_set_number(object, "argv_omitted",
				 (int64_t)(action->argv.count - kept.count));
	field_set_text(object, "cwd", action->cwd);
	if (!text_equal(action->real_path, action->path))
		field_set_text(object, "real_path", action->real_path);
	field_set_text(object, "role", role_names[action->role]);
	field_set_text(object, "label", action->label);
	if (action->absent.count)
		field_set_list(object, "absent", &action->absent);
	set_if(object, "housekeeping", action->housekeeping);
	set_if(object, "on_socket", action->on_socket);
	set_if(object, "unchecked", action->unchecked);
}

const char *action_shown_path(const struct action *action)
{
	return action->path_is_secret ? "/(withheld)" : action->path;
}

void action_to_json(const struct action *action, json_t *object)
{
	if (action->pid)
		field_set_number(object, "pid", action->pid);
	field_set_text(object, "path", action_shown_path(action));
	if (action->type == ACTION_EXEC) {
		exec_to_json(action, object);
	} else if (action->type == ACTION_WRITE) {
		field_set_text(object, "op", op_names[action->op]);
		field_set_text(object, "to", action->to);
		set_if(object, "directory", action->is_dir);
		set_if(object, "original", action->is_original);
	} else {
		field_set_text(object, "host", action->host);
		field_set_number(object, "port", action->port);
		field_set_text(object, "protocol", action->is_udp ? "udp" : NULL);
		field_set_text(object, "method", action->method);
		field_set_text(object, "leak", action->leak);
		set_if(object, "unmaskable", action->leak_is_unmaskable);
		field_set_text(object, "registry", action->registry);
		set_if(object, "own", action->is_own_host);
	}
	json_object_set_new(object, "command",
			    action->command ? json_integer(action->command) : json_null());
}

void decision_to_json(const struct decision *decision, json_t *object)
{
	if (decision->verdict != VERDICT_ASK)
		field_set_text(object, "verdict",
			       decision->masks ? "mask" : verdict_names[decision->verdict]);
	field_set_text(object, "by", decider_names[decision->by]);
	field_set_text(object, "rule", decision->rule);
	field_set_text(object, "origin", decision->origin);
	field_set_text(object, decision->by == BY_USER ? "note" : "why", decision->why);
	set_if(object, "after_alert", decision->after_alert);
	if (decision->prompt)
		field_set_number(object, "prompt", decision->prompt);
}

static int kind_of_event(const char *type, const json_t *object)
{
	if (text_equal(type, "read"))
		return field_flag(object, "decoy") ? -1 : ACTION_WRITE;
	if (text_equal(type, "request"))
		return ACTION_HTTP;
	return field_number(object, "request") ? -1 : text_index(action_names, type);
}

bool action_from_json(struct action *action, const char *type, const json_t *object)
{
	int kind = kind_of_event(type, object);
	int role = kind == ACTION_EXEC ? text_index(role_names, field_text(object, "role")) : -1;
	int op = kind == ACTION_WRITE ? text_index(op_names, field_text(object, "op")) : -1;

	if (kind < 0)
		return false;
	*action = (struct action){
		.type = (enum action_type)kind,
		.pid = (int)field_number(object, "pid"),
		.command = field_number(object, "command"),
		.cwd = field_bytes(object, "cwd"),
		.label = field_bytes(object, "label"),
		.housekeeping = field_flag(object, "housekeeping"),
		.role = role < 0 ? ROLE_COMMAND : (enum role)role,
		.op = op < 0 ? OP_MODIFY : (enum write_op)op,
		.to = field_bytes(object, "to"),
		.is_dir = field_flag(object, "directory"),
		.path = kind == ACTION_CONNECT ? NULL : field_bytes_or_empty(object, "path"),
		.host = kind < ACTION_CONNECT ? NULL : field_bytes_or_empty(object, "host"),
		.port = (int)field_number(object, "port"),
		.is_udp = field_is(object, "protocol", "udp"),
		.method = kind == ACTION_HTTP ? field_bytes_or_empty(object, "method") : NULL,
		.leak = field_bytes(object, "leak"),
		.leak_is_unmaskable = field_flag(object, "unmaskable"),
	};
	field_list(object, "argv", &action->argv);
	field_list(object, "absent", &action->absent);
	return true;
}

void action_free(struct action *action)
{
	free(action->path);
	free(action->real_path);
	free(action->cwd);
	free(action->label);
	free(action->to);
	free(action->host);
	free(action->method);
	free(action->leak);
	free(action->leak_id);
	strlist_free(&action->argv);
	strlist_free(&action->absent);
	*action = (struct action){ 0 };
}

struct decision decision_copy(const struct decision *decision)
{
	struct decision copy = *decision;

	copy.rule = xstrdup_or_null(decision->rule);
	copy.origin = xstrdup_or_null(decision->origin);
	copy.why = xstrdup_or_null(decision->why);
	return copy;
}

void decision_free(struct decision *decision)
{
	free((char *)decision->rule);
	free((char *)decision->origin);
	free((char *)decision->why);
	*decision = (struct decision){ 0 };
}

void action_add_subject(struct buffer *out, const struct action *action)
{
	if (action->type == ACTION_EXEC) {
		/* argv[0] is whatever the caller likes, so show the name that was executed. */
		char *name = (char *)path_base(action->path);

		quote_words(out, &name, 1);
		if (action->argv.count > 1) {
			buffer_add_byte(out, ' ');
			quote_words(out, action->argv.items + 1, action->argv.count - 1);
		}
	} else if (action->type == ACTION_WRITE) {
		buffer_add_text(out, action->path);
		if (action->to)
			buffer_printf(out, " to %s", action->to);
	} else {
		bool bracketed = strchr(action->host, ':') != NULL;

		if (action->type == ACTION_HTTP)
			buffer_printf(out, "%s ", action->method);
		buffer_printf(out, "%s%s%s:%d%s", bracketed ? "[" : "", action->host,
			      bracketed ? "]" : "", action->port,
			      action->type == ACTION_HTTP ? action_shown_path(action)
			      : action->is_udp		  ? "/udp"
							  : "");
	}
}

void action_add_phrase(struct buffer *out, const struct action *action)
{
	static const char *const verbs[] = { "run", NULL, "connect to", "send" };

	buffer_printf(out, "%s ",
		      action->type == ACTION_WRITE ? op_names[action->op] : verbs[action->type]);
	if (action->leak)
		buffer_printf(out, "a secret to %s:%d (%s), in %s %s", action->host, action->port,
			      action->leak, action->method, action_shown_path(action));
	else
		action_add_subject(out, action);
}

static void add_reason(struct buffer *out, const struct decision *decision)
{
	if (decision->by == BY_USER)
		buffer_add_text(out, "the user refused");
	else if (decision->by == BY_UNATTENDED)
		buffer_add_text(out, "it needs the user's approval, and nobody is there to ask");
	else if (decision->by == BY_RULE)
		buffer_printf(out, "the rule '%s' (%s) forbids it", decision->rule,
			      decision->origin);
	else if (decision->by == BY_DEFAULT)
		buffer_printf(out, "no rule allows it (%s)", decision->origin);
	if (decision->why && *decision->why)
		buffer_printf(out, "%s%s",
			      decision->by == BY_GUARD	? ""
			      : decision->by == BY_USER ? ", with this note: "
							: ": ",
			      decision->why);
}

char *action_refusal(const struct action *action, const struct decision *decision)
{
	scoped_buffer phrase = { 0 };
	scoped_buffer line = { 0 };

	action_add_phrase(&phrase, action);
	buffer_printf(&line, "fumehood: not allowed to %.*s%s: ", REFUSAL_SUBJECT_MAX, phrase.data,
		      phrase.length > REFUSAL_SUBJECT_MAX ? "..." : "");
	add_reason(&line, decision);
	return escape_text(line.data);
}
