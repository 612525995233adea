#include "core/setup/carried.h"

#include "core/store/directories.h"
#include "core/util/buffer.h"
#include "core/util/hash.h"
#include "core/util/path.h"

#define REPEATED_MAX 3 /* This many notices are given in full at every start. */
#define NEW_MAX 10
#define NAMES_MAX 5
#define TOLD_MAX 500
#define IN_A_PROFILE " in a profile"

const char *const carried_state_names[] = { "carried", "changed", "placeholder", "left_out", NULL };

SCHEMA_DEFINE(carried_item, CARRIED_ITEM_FIELDS)

/* The items that share a notice. */
struct group {
	const struct carried_item *first;
	struct strlist names;
};

/* Names the profile that every session reads. */
static void name_profile(char **step)
{
	struct error ignored;
	scoped_free char *settings =
		strstr(*step, IN_A_PROFILE) ? directory_settings(&ignored) : NULL;
	const char *home = getenv("HOME");
	const char *rest = settings && home && *home ? path_beneath(settings, home) : NULL;
	scoped_free char *place =
		settings ? xasprintf(" in %s%s/profile.yaml", rest ? "~/" : "", rest ?: settings)
			 : NULL;

	if (place)
		text_replace(step, IN_A_PROFILE, place);
}

void carried_add(struct carried *carried, const struct carried_item *item)
{
	scoped_free char *key = xasprintf("%d\n%s\n%s\n%s", item->state, item->what,
					  item->from ?: "", item->why ?: "");
	scoped_free char *step = xstrdup(item->step ?: "");
	struct carried_item named = *item;

	if (table_put(&carried->seen, key, carried))
		return;
	name_profile(&step);
	named.step = step;
	schema_copy(carried_item_schema(), array_push(carried->list.items, carried->list.count),
		    &named);
}

static void add_names(struct buffer *out, const struct strlist *names)
{
	size_t shown = MIN(names->count, NAMES_MAX);

	for (size_t i = 0; i < shown; i++)
		buffer_printf(out, "%s%s",
			      !i		      ? ""
			      : i + 1 == names->count ? " and "
						      : ", ",
			      names->items[i]);
	if (shown < names->count)
		buffer_printf(out, " and %zu more", names->count - shown);
}

static char *describe(const struct carried_item *item, const struct strlist *names)
{
	struct buffer text = { 0 };

	add_names(&text, names);
	if (*item->from)
		buffer_printf(&text, " in %s", item->from);
	if (item->state == CARRIED_LEFT_OUT)
		buffer_printf(&text, " %s left out%s", names->count > 1 ? "are" : "is",
			      *item->why ? ", because" : "");
	if (*item->why)
		buffer_printf(&text, " %s", item->why);
	if (*item->step)
		buffer_printf(&text, "; %s", item->step);
	return buffer_take(&text);
}

static bool is_told(const struct carried_item *item)
{
	return !item->is_quiet && (item->state == CARRIED_LEFT_OUT || *item->step);
}

/* Fills in `groups`, which has room for every item, and returns their number. */
static size_t make_groups(const struct carried *carried, struct group *groups)
{
	scoped_table by_reason = { 0 };
	size_t count = 0;

	array_foreach(const struct carried_item, item, carried->list.items, carried->list.count) {
		scoped_free char *key = NULL;
		struct group *group;

		if (!is_told(item))
			continue;
		key = xasprintf("%d\n%s\n%s\n%s", item->state, item->from, item->why, item->step);
		group = item->state == CARRIED_LEFT_OUT ? table_get(&by_reason, key) : NULL;
		if (!group) {
			group = &groups[count++];
			group->first = item;
			table_put(&by_reason, key, group);
		}
		strlist_add(&group->names, item->what);
	}
	return count;
}

static struct digest group_digest(const struct group *group)
{
	struct hasher *hasher = hasher_new();

	hasher_add_text(hasher, group->first->from);
	hasher_add_text(hasher, group->first->why);
	for (size_t i = 0; i < group->names.count; i++)
		hasher_add_text(hasher, group->names.items[i]);
	return hasher_finish(hasher);
}

char *carried_describe(const struct carried_item *item)
{
	const struct strlist names = { (char **)&item->what, 1 };

	return describe(item, &names);
}

void carried_tell(const struct carried *carried, struct strlist *told, const char *doctor_command,
		  struct strlist *notices)
{
	scoped_free struct group *groups = xcalloc(carried->list.count + 1, sizeof(*groups));
	size_t count = make_groups(carried, groups), in_full = 0, rest = 0;

	if (told->count > TOLD_MAX)
		strlist_free(told);
	array_foreach(struct group, group, groups, count) {
		struct digest digest = group_digest(group);

		if (count <= REPEATED_MAX ||
		    (in_full < NEW_MAX && !strlist_has(told, digest.hex))) {
			strlist_adopt(notices, describe(group->first, &group->names));
			strlist_add_once(told, digest.hex);
			in_full++;
		} else {
			rest += group->names.count;
		}
		strlist_free(&group->names);
	}
	if (rest)
		strlist_adopt(notices,
			      xasprintf("%zu %spart%s of your set-up %s left out; see '%s'", rest,
					in_full ? "more " : "", plural(rest),
					rest == 1 ? "is" : "are", doctor_command));
}

void carried_free(struct carried *carried)
{
	array_foreach(struct carried_item, item, carried->list.items, carried->list.count)
		schema_free(carried_item_schema(), item);
	free(carried->list.items);
	table_free(&carried->seen, NULL);
	*carried = (struct carried){ 0 };
}
