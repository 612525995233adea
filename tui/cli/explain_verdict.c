/* The verdict on a command, path or host that the user names, and the reason for it. */
#include "tui/cli/explain.h"

#include "core/event/event.h"
#include "core/policy/command_pattern.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/workspace/host_scan.h"
#include "tui/cli/output.h"

static int read_command(struct action *action, const char *line, struct error *err)
{
	size_t first = strspn(line, " \t");
	const char *slash = memrchr(line + first, '/', strcspn(line + first, " \t"));

	if (command_pattern_parse(&action->exec.argv, slash ? slash + 1 : line, err) < 0)
		return -1;
	for (size_t i = 0; i < action->exec.argv.count; i++)
		for (char *at = action->exec.argv.items[i]; (at = strchr(at, '\\')) && at[1]; at++)
			memmove(at, at + 1, strlen(at));
	action->type = ACTION_EXEC;
	action->exec.path = xstrdup(action->exec.argv.items[0]);
	action->exec.role = role_is_shell_name(action->exec.path) ? ROLE_SHELL : ROLE_COMMAND;
	return 0;
}

static void read_path(struct action *action, const struct policy *policy, const char *workspace,
		      const char *given)
{
	scoped_free char *here = getcwd(NULL, 0);
	scoped_free char *joined =
		text_starts(given, "~/")
			? path_join(policy->home, given + 2)
			: path_join(*given == '/'			    ? ""
				    : here && path_beneath(here, workspace) ? here
									    : workspace,
				    given);
	scoped_free char *path = path_normalise(joined);
	const char *inside = path_beneath(path, workspace);
	struct stat status;

	action->type = ACTION_WRITE;
	action->write.op = OP_MODIFY;
	action->write.path = xstrdup(!inside ? path : *inside ? inside : ".");
	action->write.is_dir =
		text_ends(given, "/") || (lstat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

static int read_host(struct action *action, const char *given, struct error *err)
{
	const char *space = strchr(given, ' '), *start = space ? space + 1 : given,
		   *scheme = strstr(start, "://");
	const char *host = scheme ? scheme + strlen("://") : start, *path = strchr(host, '/');
	scoped_free char *place = xstrndup(host, strcspn(host, "/"));
	struct endpoint endpoint;

	if (endpoint_parse(&endpoint, place, false, err) < 0)
		return -1;
	action->type = space || path ? ACTION_HTTP : ACTION_CONNECT;
	action->net.host = xstrdup(endpoint.host);
	action->net.port = endpoint.port ? endpoint.port : text_starts(start, "http://") ? 80 : 443;
	if (action->type == ACTION_HTTP) {
		action->net.method =
			space ? xstrndup(given, (size_t)(space - given)) : xstrdup("GET");
		action->net.path = xstrdup(path ? path : "/");
	}
	return 0;
}

static bool is_hidden(const struct policy *policy, const char *workspace, const char *path)
{
	scoped_snapshot_rules rules = { 0 };
	scoped_host_scan host_scan = { 0 };
	struct error unused;

	snapshot_rules_from_policy(&rules, policy);
	host_scan_take(&host_scan, workspace, &rules, true, &unused);
	for (size_t i = 0; i < host_scan.hidden.count; i++)
		if (path_beneath(path, host_scan.hidden.items[i]))
			return true;
	return false;
}

static char *reason_for(const struct policy *policy, const struct action *action,
			const struct decision *decision)
{
	int type = (int)rule_type_for(action->type);

	if (decision->by == BY_RULE)
		return xasprintf("the rule '%s' (%s)%s%s", decision->rule, decision->origin,
				 decision->why ? ": " : "", decision->why ? decision->why : "");
	if (decision->by == BY_COVER)
		return xstrdup("its host is allowed, and no rule names the request");
	if (decision->why)
		return xstrdup(decision->why);
	if (action->type == ACTION_EXEC && action->exec.role == ROLE_SHELL)
		return xstrdup(
			"a shell or wrapper passes unless a rule names it; what it runs is judged");
	if (action->type == ACTION_WRITE && *action->write.path == '/')
		return xstrdup("outside the workspace, only a rule can stop a write; the host's "
			       "file never changes");
	for (size_t i = policy->count; i--;)
		if (policy->layers[i].sections[type].has_default &&
		    policy->layers[i].sections[type].fallback == decision->verdict)
			return xasprintf("no rule matches, so %s.default (%s:%d)",
					 section_names[type], policy->layers[i].name,
					 policy->layers[i].sections[type].default_line);
	return xstrdup("no rule matches");
}

static int explain_one(const struct policy *policy, const char *workspace, const char *kind,
		       const char *subject, bool as_json, struct error *err)
{
	scoped_action action = { 0 };
	scoped_buffer phrase = { 0 };
	scoped_json *json = json_object();
	scoped_free char *reason = NULL;
	struct recorded_decision recorded;
	struct decision decision;

	if (text_equal(kind, "path"))
		read_path(&action, policy, workspace, subject);
	else if (!text_equal(kind, "command") && !text_equal(kind, "host"))
		return 0;
	else if ((*kind == 'c' ? read_command(&action, subject, err)
			       : read_host(&action, subject, err)) < 0)
		return -1;
	decision = policy_decide(policy, &action);
	if (action.type == ACTION_WRITE && is_hidden(policy, workspace, action.write.path))
		decision = (struct decision){ .why = "files.hide keeps it from the jail" };
	reason = reason_for(policy, &action, &decision);
	action_add_phrase(&phrase, &action);
	recorded = decision_as_recorded(&decision);
	schema_to_json(recorded_decision_schema(), &recorded, json);
	field_set_text(json, "verdict", verdict_names[decision.verdict]);
	field_set_text(json, "action", phrase.data);
	field_set_text(json, "reason", reason);
	if (as_json)
		print_json(json);
	else
		print_line("%-5s %s: %s", verdict_names[decision.verdict], phrase.data, reason);
	return 1;
}

/* Past blanks, a shell's operators and its assignments. */
static const char *start_of_command(const char *at)
{
	for (;; at += strcspn(at, " \t")) {
		at += strspn(at, " \t|&;");
		if (at[strcspn(at, "= \t/")] != '=')
			return at;
	}
}

int explain_verdict(const struct policy *policy, const char *workspace, const char *kind,
		    const char *subject, bool as_json, struct error *err)
{
	if (!text_equal(kind, "command") || !*start_of_command(subject))
		return explain_one(policy, workspace, kind, subject, as_json, err);
	for (const char *at = subject; *(at = start_of_command(at));
	     at += command_pattern_command_length(at)) {
		scoped_free char *command = xstrndup(at, command_pattern_command_length(at));

		if (explain_one(policy, workspace, kind, command, as_json, err) < 0)
			return -1;
	}
	return 1;
}
