#include "tui/cli/profile_action.h"

#include <sys/stat.h>

#include "core/util/path.h"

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

/* A server's name counts as one that known_hosts has, and a fingerprint as an unknown server. */
static int read_signature(struct action *action, const char *given, struct error *err)
{
	struct sign_pattern *pattern;
	int result = sign_pattern_parse(&pattern, given, err);
	struct sign_action sign = { .purpose = pattern->purpose,
				    .account = pattern->account,
				    .host_key = pattern->host_key,
				    .namespace =
					    pattern->purpose == SIGN_DATA ? SIGN_NAMESPACE : NULL,
				    .key = pattern->key };

	if (pattern->server.port == SSH_PORT)
		pattern->server.port = 0;
	action->type = ACTION_SIGN;
	schema_copy(sign_action_schema(), &action->sign, &sign);
	if (*pattern->server.host)
		strlist_adopt(&action->sign.hosts, endpoint_text(&pattern->server));
	sign_pattern_free(pattern);
	return result;
}

int profile_action_read(struct action *action, const struct policy *policy, const char *workspace,
			const char *option, const char *value, struct error *err)
{
	int result = 0;

	if (text_equal(option, "path"))
		read_path(action, policy, workspace, value);
	else if (text_equal(option, "command"))
		result = read_command(action, value, err);
	else if (text_equal(option, "host"))
		result = read_host(action, value, err);
	else if (text_equal(option, "mcp"))
		result = mcp_pattern_read_action(action, value, err);
	else if (text_equal(option, "ssh"))
		result = read_signature(action, value, err);
	else
		return 0;
	return result < 0 ? -1 : 1;
}
