#include "core/event/action.h"

#include "core/util/escape.h"
#include "core/util/path.h"

#define REFUSAL_SUBJECT_MAX 200

const char *const severity_names[] = { "low", "medium", "high", NULL };
const char *const turn_role_names[] = { "prompt", "reply", "call", "result", NULL };
const char *const action_names[] = { "exec", "write", "connect", "sign", "mcp", "http", NULL };
static const char *const sign_purpose_names[] = { "other", "login", "data", NULL };
const char *const mcp_operation_names[] = { "call", "read", "sampling", "input", NULL };
static const char *const protocol_names[] = { "tcp", "udp", "dns", "icmp", NULL };
const char *const role_names[] = { "command", "shell", "assistant", NULL };
const char *const op_names[] = {
	"create", "modify", "delete", "rename", "mkdir", "link", "chmod", "read", NULL,
};
const char *const verdict_names[] = { "deny", "ask", "allow", NULL };
const char *const decider_names[] = {
	"guard", "rule", "default", "cover", "user", "unattended", "approver", NULL,
};

SCHEMA_DEFINE(exec_action, EXEC_ACTION_FIELDS)
SCHEMA_DEFINE(write_action, WRITE_ACTION_FIELDS)
SCHEMA_DEFINE(network_action, NETWORK_ACTION_FIELDS)
SCHEMA_DEFINE(sign_action, SIGN_ACTION_FIELDS)
SCHEMA_DEFINE(mcp_action, MCP_ACTION_FIELDS)

/* An initialiser that names no member of a union clears only the first. */
_Static_assert(sizeof(struct mcp_action) >= sizeof(struct write_action) &&
		       sizeof(struct mcp_action) >= sizeof(struct network_action) &&
		       sizeof(struct mcp_action) >= sizeof(struct sign_action) &&
		       sizeof(struct mcp_action) >= sizeof(struct exec_action),
	       "the first member of an action's union must be the largest");

/* All members of a union have the same address. */
#define FIELDS_OF(action) (&(action)->exec)

const struct schema *action_schema(enum action_type type)
{
	switch (type) {
	case ACTION_EXEC:
		return exec_action_schema();
	case ACTION_WRITE:
		return write_action_schema();
	case ACTION_SIGN:
		return sign_action_schema();
	case ACTION_MCP:
		return mcp_action_schema();
	case ACTION_CONNECT:
	case ACTION_HTTP:
		break;
	}
	return network_action_schema();
}

enum action_type rule_type_for(enum action_type type)
{
	return type == ACTION_HTTP ? ACTION_CONNECT : type;
}

bool action_is_network(const struct action *action)
{
	return rule_type_for(action->type) == ACTION_CONNECT;
}

bool action_is_lookup(const struct action *action)
{
	return action->type == ACTION_CONNECT && action->net.protocol == PROTOCOL_DNS;
}

bool action_is_read(const struct action *action)
{
	return action->type == ACTION_WRITE && action->write.op == OP_READ;
}

const char *write_inner_path(const struct write_action *write, const char *path)
{
	return path_beneath(path, write->part ?: "") ?: path;
}

const char *action_leak(const struct action *action)
{
	if (action->type == ACTION_MCP)
		return action->mcp.leak;
	return action->type == ACTION_HTTP || action_is_lookup(action) ? action->net.leak : NULL;
}

const char *action_leak_id(const struct action *action)
{
	return action->type == ACTION_MCP ? action->mcp.leak_id : action->net.leak_id;
}

const char *action_shown_path(const struct action *action)
{
	return action->net.path_is_secret ? "/(withheld)" : action->net.path;
}

struct digest action_identity(const struct action *action)
{
	struct hasher *hasher = hasher_new();

	hasher_add_text(hasher, action_names[action->type]);
	switch (action->type) {
	case ACTION_EXEC:
		hasher_add_text(hasher, action->exec.path);
		hasher_add_text(hasher, action->exec.real_path);
		hasher_add_text(hasher, action->exec.cwd);
		for (size_t i = 0; i < action->exec.argv.count; i++)
			hasher_add_text(hasher, action->exec.argv.items[i]);
		break;
	case ACTION_WRITE:
		hasher_add_text(hasher, op_names[action->write.op]);
		hasher_add_text(hasher, action->write.path);
		hasher_add_text(hasher, action->write.to);
		break;
	case ACTION_SIGN:
		hasher_add(hasher, &action->sign.serial, sizeof(action->sign.serial));
		break;
	case ACTION_MCP:
		hasher_add(hasher, &action->mcp.serial, sizeof(action->mcp.serial));
		break;
	case ACTION_CONNECT:
	case ACTION_HTTP:
		hasher_add_text(hasher, action->net.host);
		hasher_add(hasher, &action->net.port, sizeof(action->net.port));
		hasher_add_text(hasher, action->net.method);
		hasher_add_text(hasher, action->net.path);
		hasher_add_text(hasher, action->net.leak_id);
		hasher_add(hasher, &action->net.leak_is_unmaskable, sizeof(bool));
		break;
	}
	return hasher_finish(hasher);
}

void action_to_json(const struct action *action, json_t *object)
{
	if (action->pid)
		field_set_number(object, "pid", action->pid);
	schema_to_json(action_schema(action->type), FIELDS_OF(action), object);
	if (action->type == ACTION_EXEC && action->housekeeping)
		field_set_flag(object, "housekeeping", true);
	if (action->by_user)
		field_set_flag(object, "user", true);
	json_object_set_new(object, "command",
			    action->command ? json_integer(action->command) : json_null());
}

void action_from_json(struct action *action, enum action_type type, const json_t *object)
{
	*action = (struct action){ .type = type,
				   .pid = (int)field_number(object, "pid"),
				   .command = field_number(object, "command"),
				   .by_user = field_flag(object, "user"),
				   .housekeeping = field_flag(object, "housekeeping") };
	schema_from_json(action_schema(type), FIELDS_OF(action), object);
	if (type == ACTION_HTTP || action_is_lookup(action)) {
		action->net.method = action->net.method ?: xstrdup("");
		action->net.path = action->net.path ?: xstrdup("");
	}
}

struct action action_copy(const struct action *action)
{
	struct action copy = *action;

	schema_copy(action_schema(action->type), FIELDS_OF(&copy), FIELDS_OF(action));
	return copy;
}

void action_free(struct action *action)
{
	schema_free(action_schema(action->type), FIELDS_OF(action));
	memset(action, 0, sizeof(*action));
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

static void add_address(struct buffer *out, const struct network_action *net)
{
	if (net->protocol == PROTOCOL_ICMP) {
		buffer_printf(out, "%s/icmp", net->host);
		return;
	}
	buffer_printf(out, strchr(net->host, ':') ? "[%s]:%d%s" : "%s:%d%s", net->host, net->port,
		      net->protocol == PROTOCOL_UDP ? "/udp" : "");
}

static void add_sign_subject(struct buffer *out, const struct sign_action *sign)
{
	if (sign->purpose == SIGN_LOGIN)
		buffer_printf(out, "login %s@%s", sign->account,
			      sign->hosts.count ? sign->hosts.items[0]
			      : *sign->host_key ? sign->host_key
						: "?");
	else if (sign->purpose == SIGN_DATA)
		buffer_printf(out, "sign %s", sign->namespace);
	else
		buffer_add_text(out, "ssh-agent");
}

/* The server comes before the account, because the jail chooses the account's name. */
static void add_sign_phrase(struct buffer *out, const struct sign_action *sign)
{
	if (sign->purpose == SIGN_OTHER)
		buffer_add_text(out, "use your ssh-agent");
	else if (sign->purpose == SIGN_DATA)
		buffer_printf(out, "sign for %s", sign->namespace);
	else if (sign->hosts.count)
		buffer_printf(out, "log in to %s as %s", sign->hosts.items[0], sign->account);
	else if (*sign->host_key)
		buffer_printf(out, "log in to an unknown server (host key %s) as %s",
			      sign->host_key, sign->account);
	else
		buffer_printf(out, "log in to an unverified server as %s", sign->account);
	if (*sign->key)
		buffer_printf(out, " with your key %s",
			      *sign->key_name ? sign->key_name : sign->key);
}

static void add_mcp_subject(struct buffer *out, const struct mcp_action *mcp)
{
	if (mcp->operation == MCP_CALL)
		buffer_printf(out, "%s/%s", mcp->server, mcp->tool);
	else
		buffer_printf(out, "%s %s", mcp_operation_names[mcp->operation], mcp->server);
	if (mcp->operation == MCP_READ)
		buffer_printf(out, "/%s", field_text(mcp->arguments, "uri"));
}

static void add_mcp_phrase(struct buffer *out, const struct mcp_action *mcp)
{
	if (mcp->operation == MCP_CALL)
		buffer_printf(out, "call %s/%s", mcp->server, mcp->tool);
	else if (mcp->operation == MCP_READ)
		buffer_printf(out, "read from %s: %s", mcp->server,
			      field_text(mcp->arguments, "uri"));
	else
		buffer_printf(out, "let %s ask %s", mcp->server,
			      mcp->operation == MCP_SAMPLING ? "the model" : "you for input");
	if (mcp->leak)
		buffer_printf(out, " with a secret (%s)", mcp->leak);
}

void action_add_subject(struct buffer *out, const struct action *action)
{
	switch (action->type) {
	case ACTION_EXEC:
		/* The caller controls argv[0], so show the name of the file that was executed. */
		quote_words(out, (char *[]){ (char *)path_base(action->exec.path) }, 1);
		if (action->exec.argv.count > 1) {
			buffer_add_byte(out, ' ');
			quote_words(out, action->exec.argv.items + 1, action->exec.argv.count - 1);
		}
		break;
	case ACTION_WRITE:
		buffer_add_text(out, action->write.path);
		if (action->write.to)
			buffer_printf(out, " to %s", action->write.to);
		break;
	case ACTION_SIGN:
		add_sign_subject(out, &action->sign);
		break;
	case ACTION_MCP:
		add_mcp_subject(out, &action->mcp);
		break;
	case ACTION_CONNECT:
		if (action_is_lookup(action))
			buffer_printf(out, "%s %s", action->net.method, action->net.path);
		else
			add_address(out, &action->net);
		break;
	case ACTION_HTTP:
		buffer_printf(out, "%s ", action->net.method);
		add_address(out, &action->net);
		buffer_add_text(out, action_shown_path(action));
		break;
	}
}

void action_add_phrase(struct buffer *out, const struct action *action)
{
	static const char *const verbs[] = {
		[ACTION_EXEC] = "run", [ACTION_CONNECT] = "connect to", [ACTION_HTTP] = "send"
	};

	if (action->type == ACTION_SIGN) {
		add_sign_phrase(out, &action->sign);
		return;
	}
	if (action->type == ACTION_MCP) {
		add_mcp_phrase(out, &action->mcp);
		return;
	}
	if (action_is_lookup(action))
		buffer_add_text(out, action_leak(action) ? "send " : "look up ");
	else
		buffer_printf(out, "%s ",
			      action->type == ACTION_WRITE ? op_names[action->write.op]
							   : verbs[action->type]);
	if (action_leak(action))
		buffer_printf(out, "a secret to %s:%d (%s), in %s %s", action->net.host,
			      action->net.port, action->net.leak, action->net.method,
			      action_shown_path(action));
	else
		action_add_subject(out, action);
}

static void add_reason(struct buffer *out, const struct decision *decision)
{
	if (decision->by == BY_USER)
		buffer_add_text(out, "the user refused");
	else if (decision->by == BY_APPROVER)
		buffer_add_text(out, "the approver refused");
	else if (decision->by == BY_UNATTENDED)
		buffer_add_text(out, "it needs the user's approval, and nobody is there to ask");
	else if (decision->by == BY_RULE)
		buffer_printf(out, "the rule '%s' (%s) forbids it", decision->rule,
			      decision->origin);
	else if (decision->by == BY_DEFAULT)
		buffer_printf(out, "no rule allows it (%s)", decision->origin);
	if (decision->why && *decision->why)
		buffer_printf(out, "%s%s",
			      decision->by == BY_BUILTIN ? ""
			      : decision->by == BY_USER	 ? ", with this note: "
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

bool role_is_shell_name(const char *name)
{
	static const char *const shells[] = {
		"sh",	"ash",	 "bash",   "dash",   "ksh",  "ksh93",	"mksh",
		"zsh",	"fish",	 "csh",	   "tcsh",   "env",  "timeout", "xargs",
		"nice", "nohup", "setsid", "stdbuf", "time", NULL,
	};

	return text_index(shells, name) >= 0;
}

bool role_is_sshd_name(const char *name)
{
	static const char *const stages[] = { "sshd", "sshd-session", "sshd-auth", NULL };

	return text_index(stages, name) >= 0;
}
