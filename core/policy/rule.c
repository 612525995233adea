#include "core/policy/rule.h"

#include "core/policy/command_pattern.h"
#include "core/policy/glob.h"
#include "core/util/path.h"

static int parse_path(struct rule *rule, const char *pattern, struct error *err)
{
	bool negated = *pattern == '!';
	const char *rest = pattern + negated;

	rule->in_home = text_starts(rest, "~/");
	if (text_starts(rest, "./") || rule->in_home)
		rest++;
	if (text_equal(rest, "/"))
		rest = "/*";
	if (path_has_component(rest, ".."))
		return error_set(err, "'%s' would never match; write the path without '..'",
				 pattern);
	if (!path_pattern_parse(&rule->path, rest, strlen(rest)))
		return error_set(err, "'%s' is not a path pattern", pattern);
	rule->path.negated = negated;
	return 0;
}

int rule_init(struct rule *rule, enum action_type type, enum verdict verdict, const char *pattern,
	      const char *why, const char *origin, struct error *err)
{
	int result;

	memset(rule, 0, sizeof(*rule));
	rule->type = rule_type_for(type);
	rule->verdict = verdict;
	rule->pattern = xstrdup(pattern);
	rule->why = xstrdup_or_null(why);
	rule->origin = xstrdup(origin);
	if (type == ACTION_EXEC) {
		result = command_pattern_parse(&rule->words, pattern, err);
	} else if (type == ACTION_WRITE) {
		result = parse_path(rule, pattern, err);
	} else {
		rule->endpoint = xcalloc(1, sizeof(*rule->endpoint));
		result = request_pattern_parse(&rule->request, rule->endpoint, pattern, err);
	}
	if (result < 0)
		rule_free(rule);
	return result;
}

void rule_free(struct rule *rule)
{
	if (rule->type == ACTION_EXEC) {
		strlist_free(&rule->words);
	} else if (rule->type == ACTION_WRITE) {
		free(rule->path.glob);
	} else {
		free(rule->endpoint);
		request_pattern_free(&rule->request);
	}
	free(rule->pattern);
	free(rule->why);
	free(rule->origin);
}

bool rule_matches_command(const struct rule *rule, const struct action *action)
{
	bool restricts = rule->verdict != VERDICT_ALLOW;

	if (command_pattern_match(&rule->words, path_base(action->exec.path), &action->exec.argv,
				  restricts))
		return true;
	/* A link with another name does not get a program past a restriction. */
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

bool rule_matches_network(const struct rule *rule, const struct action *action)
{
	if ((action->type == ACTION_HTTP) != (rule->request.target != NULL) ||
	    !rule_matches_host(rule, action->net.host, action->net.port))
		return false;
	return action->type != ACTION_HTTP ||
	       request_pattern_matches(&rule->request, action->net.method, action->net.path,
				       rule->verdict != VERDICT_ALLOW);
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
	struct buffer pattern = { 0 };

	if (action->type == ACTION_WRITE) {
		strlist_adopt(out, exact_path(action->write.path, home));
		if (rule_other_path(action))
			strlist_adopt(out, exact_path(action->write.to, home));
		return;
	}
	if (action->type == ACTION_EXEC) {
		command_pattern_add_exact(&pattern, path_base(action->exec.path),
					  &action->exec.argv);
	} else if (action->type == ACTION_HTTP) {

		action_add_subject(&pattern, &(struct action){ .type = ACTION_HTTP,
							       .net.method = action->net.method,
							       .net.host = action->net.host,
							       .net.port = action->net.port,
							       .net.path = "" });
		glob_add_literal(&pattern, action_shown_path(action));
	} else {
		action_add_subject(&pattern, action);
	}
	strlist_adopt(out, buffer_take(&pattern));
}
