#include "core/policy/rule.h"

#include "core/policy/command_pattern.h"
#include "core/policy/glob.h"
#include "core/util/path.h"

bool rule_matches_command(const struct rule *rule, const struct action *action)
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

/* What differs between the kinds of action in a profile's rules. */
struct rule_kind {
	int (*parse)(struct rule *, const char *pattern, struct error *);
	void (*free)(struct rule *); /* May be NULL. */
	/* It is NULL for writes, where the rules of a list decide together, as in gitignore. */
	bool (*matches)(const struct rule *, const struct action *);
	void (*add_exact)(struct strlist *, const struct action *, const char *home);
};

static int parse_command(struct rule *rule, const char *pattern, struct error *err)
{
	return command_pattern_parse(&rule->words, pattern, err);
}

static void free_command(struct rule *rule)
{
	strlist_free(&rule->words);
}

static void add_exact_command(struct strlist *out, const struct action *action,
			      const char *home UNUSED)
{
	struct buffer pattern = { 0 };

	command_pattern_add_exact(&pattern, path_base(action->exec.path), &action->exec.argv);
	strlist_adopt(out, buffer_take(&pattern));
}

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

static void free_path(struct rule *rule)
{
	free(rule->path.glob);
}

static char *exact_path(const char *path, const char *home)
{
	const char *in_home = path_beneath(path, home);
	struct buffer pattern = { 0 };

	buffer_add_text(&pattern, in_home ? "~/" : *path == '/' ? "" : "/");
	glob_add_literal(&pattern, in_home ? in_home : path);
	return buffer_take(&pattern);
}

static void add_exact_paths(struct strlist *out, const struct action *action, const char *home)
{
	strlist_adopt(out, exact_path(action->write.path, home));
	if (rule_other_path(action))
		strlist_adopt(out, exact_path(action->write.to, home));
}

static int parse_network(struct rule *rule, const char *pattern, struct error *err)
{
	rule->endpoint = xcalloc(1, sizeof(*rule->endpoint));
	return request_pattern_parse(&rule->request, rule->endpoint, pattern, err);
}

static void free_network(struct rule *rule)
{
	free(rule->endpoint);
	request_pattern_free(&rule->request);
}

static void add_exact_network(struct strlist *out, const struct action *action,
			      const char *home UNUSED)
{
	struct action without_path = *action;
	struct buffer pattern = { 0 };

	without_path.net.path = "";
	without_path.net.path_is_secret = false;
	action_add_subject(&pattern, &without_path);
	if (action->type == ACTION_HTTP)
		glob_add_literal(&pattern, action_shown_path(action));
	strlist_adopt(out, buffer_take(&pattern));
}

static const struct rule_kind kinds[] = {
	[ACTION_EXEC] = { parse_command, free_command, rule_matches_command, add_exact_command },
	[ACTION_WRITE] = { parse_path, free_path, NULL, add_exact_paths },
	[ACTION_CONNECT] = { parse_network, free_network, rule_matches_network, add_exact_network },
};

const char *const section_names[] = { "commands", "files", "network", NULL };

_Static_assert(ARRAY_SIZE(kinds) == SECTIONS && ARRAY_SIZE(section_names) == SECTIONS + 1,
	       "each kind of action with a section needs a row and a name");

int rule_init(struct rule *rule, enum action_type type, enum verdict verdict, const char *pattern,
	      const char *why, const char *origin, struct error *err)
{
	memset(rule, 0, sizeof(*rule));
	rule->type = rule_type_for(type);
	rule->verdict = verdict;
	rule->pattern = xstrdup(pattern);
	rule->why = xstrdup_or_null(why);
	rule->origin = xstrdup(origin);
	if (kinds[rule->type].parse(rule, pattern, err) == 0)
		return 0;
	rule_free(rule);
	return -1;
}

void rule_free(struct rule *rule)
{
	if (kinds[rule->type].free)
		kinds[rule->type].free(rule);
	free(rule->pattern);
	free(rule->why);
	free(rule->origin);
}

bool rule_matches(const struct rule *rule, const struct action *action)
{
	return kinds[rule->type].matches(rule, action);
}

void rule_exact_patterns(struct strlist *out, const struct action *action, const char *home)
{
	kinds[rule_type_for(action->type)].add_exact(out, action, home);
}
