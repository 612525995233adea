#include "core/setup/local_names.h"

#include "core/policy/host.h"
#include "core/util/file.h"

#define HOSTS "/etc/hosts"
#define HOSTS_BYTES_MAX (16 << 20)
/* A longer list blocks advertisers. Copying it would slow every start and every lookup. */
#define NAMES_MAX 1000

static bool is_routed(const struct policy *policy, const char *name)
{
	struct endpoint unused;

	policy_foreach(entry, policy, KEY_ROUTES)
		if (policy_route(policy, name, (int)entry->number, &unused))
			return true;
	return false;
}

/* Returns how many names it added. */
static size_t add_line(struct buffer *out, char *line, const struct policy *policy)
{
	scoped_strlist words = { 0 };
	size_t added = 0;

	line[strcspn(line, "#")] = '\0';
	strlist_split(&words, line, " \t\r");
	if (!words.count ||
	    !(text_equal(words.items[0], "127.0.0.1") || text_equal(words.items[0], "::1")))
		return 0;
	for (size_t i = 1; i < words.count; i++) {
		char name[HOST_MAX + 1];

		if (!host_normalise(name, words.items[i]) || text_equal(name, "localhost") ||
		    is_routed(policy, name))
			continue;
		buffer_printf(out, "%s %s\n", words.items[0], name);
		added++;
	}
	return added;
}

void local_names_add(struct mount_plan *plan, const struct policy *policy, struct carried *carried)
{
	scoped_buffer file = { 0 }, lines = { 0 };
	size_t count = 0;
	char *rest;

	if (file_read(AT_FDCWD, HOSTS, &file, HOSTS_BYTES_MAX) < 0)
		return;
	for (rest = file.data; rest && count <= NAMES_MAX;)
		count += add_line(&lines, strsep(&rest, "\n"), policy);
	if (!count)
		return;
	CARRY(carried, CARRIED_IN, .what = "each name for localhost", .from = HOSTS);
	if (rest && *rest)
		CARRY(carried, CARRIED_LEFT_OUT, .what = "the rest of the names for localhost",
		      .from = HOSTS, .why = "there are over 1,000",
		      .step = "move the names that you need to the top");
	array_foreach(struct override, override, plan->overrides.items, plan->overrides.count) {
		char *own = (char *) override->content;

		if (own && text_ends(override->path, HOSTS)) {
			override->content = xasprintf("%s%s", own, lines.data);
			free(own);
		}
	}
}
