#include "core/supervisor/environment.h"

#include "core/util/account.h"
#include "core/util/table.h"

void environment_list(struct strlist *variables, const struct policy *policy,
		      const struct launch *launch, const char *session_id)
{
	const char *user = getenv("USER") ?: account_own()->name ?: "user";

	strlist_add(variables, "PATH=/usr/local/bin:/usr/bin:/bin");
	strlist_adopt(variables, xasprintf("HOME=%s", policy->home));
	strlist_adopt(variables, xasprintf("USER=%s", user));
	strlist_adopt(variables, xasprintf("LOGNAME=%s", user));
	strlist_adopt(variables, xasprintf("SHELL=%s", account_shell()));
	strlist_adopt(variables, xasprintf("FUMEHOOD_SESSION=%s", session_id));
	strlist_add(variables, "TERM=xterm-256color");
	if (launch->terminal)
		strlist_add(variables, "COLORTERM=truecolor");
	policy_environment(policy, environ, variables);
	policy_foreach(entry, policy, KEY_SOLO_ENV)
		if (launch->solo)
			strlist_adopt(variables, xasprintf("%s=%s", entry->name, entry->text));
}

void environment_finish(struct strlist *variables)
{
	scoped_strlist all = *variables;
	struct table seen = { 0 };

	*variables = (struct strlist){ 0 };
	for (size_t i = all.count; i--;) {
		scoped_free char *name = xstrndup(all.items[i], strcspn(all.items[i], "="));

		if (!table_put(&seen, name, all.items[i]))
			strlist_add(variables, all.items[i]);
	}
	table_free(&seen, NULL);
	strlist_sort(variables);
}
