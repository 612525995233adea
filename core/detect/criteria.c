#include "core/detect/criteria.h"

#include "core/event/command_line.h"
#include "core/util/path.h"

void criteria_init(struct criteria *self, const struct policy *policy)
{
	*self = (struct criteria){ 0 };
	for (enum key key = KEY_SEVERITY; key < KEY_COUNT; key++)
		policy_foreach(entry, policy, key)
			*array_push(self->keys[key].items, self->keys[key].count) = entry;
}

void criteria_free(struct criteria *self)
{
	for (int key = 0; key < KEY_COUNT; key++)
		free(self->keys[key].items);
	free(self->home);
	free(self->workspace);
}

uint64_t criteria_number(const struct criteria *self, enum key key)
{
	const struct entry_list *list = &self->keys[key];

	return list->count && list->items[list->count - 1]->number
		       ? list->items[list->count - 1]->number
		       : INT32_MAX;
}

bool criteria_match(const struct criteria *self, enum key key, const char *text)
{
	for (size_t i = self->keys[key].count; i--;) {
		const char *glob = self->keys[key].items[i]->text;
		bool negated = *glob == '!';

		glob += negated;
		if (glob_matches(glob, text))
			return !negated;
	}
	return false;
}

const struct key_entry *criteria_match_command(const struct criteria *self, enum key key,
					       const struct action *action)
{
	for (size_t i = 0; i < self->keys[key].count; i++)
		if (rule_matches_command(self->keys[key].items[i]->rule, action))
			return self->keys[key].items[i];
	return NULL;
}

char *criteria_short_path(const struct criteria *self, const char *path)
{
	scoped_free char *plain = *path == '/' ? path_normalise(path) : NULL;
	const char *inside = plain && self->workspace ? path_beneath(plain, self->workspace) : NULL;
	const char *in_home = plain && self->home ? path_beneath(plain, self->home) : NULL;

	return in_home && !inside ? xasprintf("~/%s", in_home) : xstrdup(inside ?: plain ?: path);
}

void criteria_named_secrets(const struct criteria *self, const struct action *action,
			    struct strlist *paths)
{
	scoped_strlist named = { 0 };

	if (!action->housekeeping &&
	    criteria_match(self, KEY_READERS, path_base(action->exec.path)))
		command_line_files(action, &named);
	for (size_t i = 0; i < named.count; i++) {
		scoped_free char *path = criteria_short_path(self, named.items[i]);

		if (criteria_match(self, KEY_SECRET_FILES, path))
			strlist_add(paths, named.items[i]);
	}
}
