#include "core/policy/rule.h"

#include <ctype.h>
#include <fnmatch.h>
#include <http_parser.h>
#include <strings.h>

#include "core/policy/method.h"
#include "core/util/encoding.h"
#include "core/util/path.h"

#define METHOD_TEXT(number, name, text) #text,
#define BLANKS " \t\n"

static const char *const known_methods[] = { HTTP_METHOD_MAP(METHOD_TEXT) "QUERY", NULL };

/* A mistyped method in a deny or ask rule would let the real one through. */
static int check_method(const char *method, enum verdict verdict, struct error *err)
{
	const char *meant = verdict == VERDICT_ALLOW ? NULL : method_mistyped(method);

	if (meant)
		return error_set(err, "'%s' looks like a mistyped HTTP method; write %s", method,
				 meant);
	/* A word with a dot is a host, from a list that lacks a comma. */
	if (!text_equal(method, "*") && (!method_is_valid(method) || strchr(method, '.')))
		return error_set(err,
				 "'%s' is not an HTTP method; write a rule like \"GET,HEAD "
				 "example.org/docs/*\"",
				 method);
	return 0;
}

static int parse_methods(struct rule *rule, const char *text, size_t length, struct error *err)
{
	scoped_free char *list = xstrndup(text, length);

	for (char *at = list; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	strlist_split(&rule->methods, list, ",| ");
	for (size_t i = 0; i < rule->methods.count; i++)
		if (check_method(rule->methods.items[i], rule->verdict, err) < 0)
			return -1;
	return 0;
}

static bool has_method(const struct rule *rule, const char *method)
{
	for (size_t i = 0; i < rule->methods.count; i++)
		if (text_equal(rule->methods.items[i], "*") ||
		    strcasecmp(rule->methods.items[i], method) == 0)
			return true;
	return !rule->methods.count;
}

/* Parses [METHOD[,METHOD...] ]HOST[:PORT][/PATH[?QUERY]], with * for any part. */
static int parse_network(struct rule *rule, const char *text, struct error *err)
{
	const char *path = text + strcspn(text, "/"),
		   *space = memrchr(text, ' ', (size_t)(path - text));
	const char *start = space ? space + 1 : text;
	scoped_free char *host = xstrndup(start, (size_t)(path - start));
	scoped_buffer target = { 0 };

	rule->endpoint = xcalloc(1, sizeof(*rule->endpoint));
	if (text_index(known_methods, text) >= 0)
		return error_set(err,
				 "'%s' is a method without a host; put quotes around a rule that "
				 "has a comma",
				 text);
	if (strstr(text, "://"))
		return error_set(err,
				 "'%s' has a scheme; leave it out, like example.org or \"GET "
				 "example.org/docs/*\"",
				 text);
	if (*path && isdigit((unsigned char)path[1]) && !space &&
	    address_parse(&(struct in6_addr){ 0 }, host))
		return error_set(
			err, "'%s' looks like a range of addresses; write it with *, like 10.0.0.*",
			text);
	if ((space && parse_methods(rule, text, (size_t)(space - text), err) < 0) ||
	    endpoint_parse(rule->endpoint, host, true, err) < 0)
		return -1;
	for (const char *at = *path ? path : "*"; *at; at++)
		buffer_printf(&target, "%s%c", *at == '?' && at[-1] != '\\' ? "\\" : "", *at);
	rule->target = *path || space ? buffer_take(&target) : NULL;
	return 0;
}

/* Returns the target as a server may read it, to free. */
static char *decode_target(const char *target, size_t path_length, bool with_query)
{
	scoped_buffer path = { 0 };
	scoped_free char *plain = NULL;
	struct buffer whole = { 0 };

	decode_percent(&path, target, path_length);
	for (size_t i = 0; i < path.length; i++)
		path.data[i] = (char)(path.data[i] == '\\' ? '/' : path.data[i]);
	/* Some servers drop ;parameters from each component, which turns "..;" into "..". */
	for (char *semicolon; path.length && (semicolon = strchr(path.data, ';'));)
		memmove(semicolon, semicolon + strcspn(semicolon, "/"),
			strlen(semicolon + strcspn(semicolon, "/")) + 1);
	plain = path_normalise(*buffer_text(&path) == '/' ? path.data : "/");
	buffer_printf(&whole, "%s%s", plain,
		      plain[1] && text_ends(buffer_text(&path), "/") ? "/" : "");
	if (with_query)
		decode_percent(&whole, target + path_length, strlen(target + path_length));
	return buffer_take(&whole);
}

/*
 * Servers interpret paths differently, so the path is matched both as sent and decoded. A deny or
 * ask rule applies if either form matches, and an allow rule only if both do.
 */
static bool request_matches(const struct rule *rule, const char *method, const char *target)
{
	bool with_query = strchr(rule->target, '?') != NULL;
	size_t path_length = strcspn(target, "?");
	scoped_free char *as_sent = xstrndup(target, with_query ? strlen(target) : path_length);
	scoped_free char *as_read = decode_target(target, path_length, with_query);

	if (!has_method(rule, method))
		return false;
	if (rule->verdict == VERDICT_ALLOW)
		return fnmatch(rule->target, as_sent, 0) == 0 &&
		       (fnmatch(rule->target, as_read, 0) == 0 || !strchr(rule->target, '*'));
	if (text_ends(as_read, "/") && !text_ends(rule->target, "/") &&
	    !text_ends(rule->target, "/*"))
		as_read[strlen(as_read) - 1] = '\0';
	return fnmatch(rule->target, as_sent, FNM_CASEFOLD) == 0 ||
	       fnmatch(rule->target, as_read, FNM_CASEFOLD) == 0;
}

static bool command_matches(const struct rule *rule, const struct action *action)
{
	bool restricts = rule->verdict != VERDICT_ALLOW;

	if (command_pattern_match(&rule->words, path_base(action->exec.path), &action->exec.argv,
				  restricts))
		return true;
	/* Restrictions also match the resolved name, so that a symlink cannot evade them. */
	return restricts && action->exec.real_path &&
	       command_pattern_match(&rule->words, path_base(action->exec.real_path),
				     &action->exec.argv, true);
}

bool rule_matches_host(const struct rule *rule, const char *host, int port)
{
	int wanted = rule->endpoint->port;

	if (wanted ? port != wanted : rule->verdict == VERDICT_ALLOW && port != 80 && port != 443)
		return false;
	return glob_matches(rule->endpoint->host, host);
}

bool rule_matches(const struct rule *rule, const struct action *action)
{
	if (rule->type == ACTION_EXEC)
		return command_matches(rule, action);
	if (rule->type == ACTION_SIGN)
		return sign_pattern_matches(rule->sign, &action->sign,
					    rule->verdict != VERDICT_ALLOW);
	if (rule->type == ACTION_MCP)
		return mcp_pattern_matches(rule->mcp, &action->mcp, rule->verdict != VERDICT_ALLOW);
	/* A host that may be connected to, on whichever port, may be looked up. */
	if (action_is_lookup(action) && rule->verdict == VERDICT_ALLOW)
		return !rule->target && glob_matches(rule->endpoint->host, action->net.host);
	if ((action->type == ACTION_HTTP) != (rule->target != NULL) ||
	    !rule_matches_host(rule, action->net.host, action->net.port))
		return false;
	return action->type != ACTION_HTTP ||
	       request_matches(rule, action->net.method, action->net.path);
}

bool rule_matches_path(const struct rule *rule, const char *path, bool is_dir, const char *home)
{
	if (rule->in_home)
		path = path_beneath(path, home);
	else if (*path == '/')
		path = text_starts(rule->pattern + rule->path.negated, "/tmp/") ? path + 1 : NULL;
	return path && *path && path_pattern_matches(&rule->path, path, is_dir);
}

const char *rule_other_path(const struct action *action)
{
	return action->write.op == OP_RENAME || action->write.is_hard_link ? action->write.to
									   : NULL;
}

static int parse_path(struct rule *rule, const char *pattern, struct error *err)
{
	bool negated = *pattern == '!';
	const char *rest = pattern + negated, *below;

	rule->in_home = text_starts(rest, "~/");
	if (text_starts(rest, "./") || rule->in_home)
		rest++;
	if (text_equal(rest, "/"))
		rest = "/*";
	for (below = rest + (*rest == '/'); !rule->in_home && text_starts(below, "../");
	     below += strlen("../"))
		rule->names_part = true;
	if (path_has_component(below, ".."))
		return error_set(err, "'%s' would never match; write the path without '..'",
				 pattern);
	if (!path_pattern_parse(&rule->path, rest, strlen(rest)))
		return error_set(err, "'%s' is not a path pattern", pattern);
	rule->path.negated = negated;
	return 0;
}

static char *exact_path(const char *path, const char *home)
{
	const char *in_home = path_beneath(path, home);
	struct buffer pattern = { 0 };

	buffer_add_text(&pattern, in_home ? "~/" : *path == '/' ? "" : "/");
	glob_add_literal(&pattern, in_home ? in_home : path);
	return buffer_take(&pattern);
}

void rule_exact_patterns(struct strlist *out, const struct action *action, const char *home)
{
	struct action without_path = *action;
	struct buffer pattern = { 0 };

	switch (action->type) {
	case ACTION_WRITE:
		strlist_adopt(out, exact_path(action->write.path, home));
		if (rule_other_path(action))
			strlist_adopt(out, exact_path(action->write.to, home));
		return;
	case ACTION_EXEC:
		command_pattern_add_exact(&pattern, path_base(action->exec.path),
					  &action->exec.argv);
		break;
	case ACTION_SIGN:
		sign_pattern_add_exact(&pattern, &action->sign);
		break;
	case ACTION_MCP:
		mcp_pattern_add(&pattern, &action->mcp, false);
		break;
	case ACTION_CONNECT:
	case ACTION_HTTP:
		without_path.net.path = "";
		if (action_is_lookup(action))
			without_path.net.protocol = PROTOCOL_TCP;
		without_path.net.path_is_secret = false;
		action_add_subject(&pattern, &without_path);
		glob_add_literal(&pattern,
				 action->type == ACTION_HTTP ? action_shown_path(action) : "");
		break;
	}
	strlist_adopt(out, buffer_take(&pattern));
}

const char *const section_names[] = { "commands", "files", "network", "ssh", "mcp", NULL };

_Static_assert(ARRAY_SIZE(section_names) == SECTIONS + 1, "each section needs a name");

int rule_init(struct rule *rule, enum action_type type, enum verdict verdict, const char *pattern,
	      const char *why, const char *origin, struct error *err)
{
	int result;

	*rule = (struct rule){ rule_type_for(type), verdict, xstrdup(pattern), xstrdup(origin),
			       .why = xstrdup_or_null(why) };
	result = type == ACTION_EXEC	? command_pattern_parse(&rule->words, pattern, err)
		 : type == ACTION_WRITE ? parse_path(rule, pattern, err)
		 : type == ACTION_SIGN	? sign_pattern_parse(&rule->sign, pattern, err)
		 : type == ACTION_MCP	? mcp_pattern_parse(&rule->mcp, pattern, err)
					: parse_network(rule, pattern, err);
	if (result < 0)
		rule_free(rule);
	return result;
}

void rule_free(struct rule *rule)
{
	strlist_free(&rule->words);
	free(rule->path.glob);
	free(rule->endpoint);
	strlist_free(&rule->methods);
	free(rule->target);
	sign_pattern_free(rule->sign);
	mcp_pattern_free(rule->mcp);
	free(rule->pattern);
	free(rule->why);
	free(rule->origin);
	*rule = (struct rule){ 0 };
}

int command_pattern_parse(struct strlist *words, const char *pattern, struct error *err)
{
	const char *at = pattern;

	while (*(at += strspn(at, BLANKS))) {
		struct buffer word = { 0 };
		char quote = 0;

		for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
			if (*at == '\\' && at[1])
				buffer_add(&word, at++, 2);
			else if (*at == quote)
				quote = 0;
			else if (!quote && (*at == '"' || *at == '\''))
				quote = *at;
			else
				buffer_add_byte(&word, *at);
		}
		strlist_adopt(words, buffer_take(&word));
		if (quote)
			return error_set(err, "'%s' has an unclosed quote", pattern);
	}
	if (!words->count)
		return error_set(err, "a command pattern is empty");
	if (strchr(words->items[0], '/'))
		return error_set(err,
				 "'%s' starts with a path, and would never match; give the "
				 "program's name alone",
				 pattern);
	return 0;
}

/* reached[i] says that the words so far can end just before argv[i]. */
static bool advance(bool *reached, const char *word, const struct strlist *argv, bool skip_options)
{
	bool any = false;

	for (size_t i = 1; skip_options && i < argv->count; i++) {
		if (reached[i] && argv->items[i][0] == '-')
			reached[i + 1] = reached[MIN(i + 2, argv->count)] = true;
	}
	for (size_t i = argv->count; i > 1; i--) {
		reached[i] = reached[i - 1] && glob_matches(word, argv->items[i - 1]);
		any |= reached[i];
	}
	reached[1] = false;
	return any;
}

bool command_pattern_match(const struct strlist *words, const char *name,
			   const struct strlist *argv, bool skip_options)
{
	bool open_ended = text_equal(words->items[words->count - 1], "*");
	size_t end = MAX(argv->count, 1);
	scoped_free bool *reached = NULL;

	if (!glob_matches(words->items[0], name))
		return false;
	reached = xcalloc(end + 1, sizeof(bool));
	reached[1] = true;
	for (size_t i = 1; i < words->count - open_ended; i++)
		if (!advance(reached, words->items[i], argv, skip_options))
			return false;
	return open_ended || reached[end];
}

void command_pattern_add_exact(struct buffer *out, const char *name, const struct strlist *argv)
{
	glob_add_literal(out, name);
	for (size_t i = 1; i < argv->count; i++) {
		buffer_add_text(out, *argv->items[i] ? " " : " ''");
		glob_add_literal(out, argv->items[i]);
	}
}

size_t command_pattern_command_length(const char *line)
{
	const char *at = line;

	for (char quote = 0; *at; at++) {
		if (*at == '\\' && at[1])
			at++;
		else if (*at == quote)
			quote = 0;
		else if (!quote && (*at == '"' || *at == '\''))
			quote = *at;
		else if (!quote && strchr("|&;", *at) && at > line && at[-1] != '>')
			break;
	}
	return (size_t)(at - line);
}
