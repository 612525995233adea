/* The detector of packages whose names are one slip from a well-known one. */
#include <ctype.h>

#include "core/detect/detector_parts.h"
#include "core/util/path.h"

/* Of the well-known name. Shorter ones have too many honest neighbours. */
#define NAME_LENGTH_MIN 5
#define PACKAGES_LOOKED_AT 256

/* One character more, less or different, or two swapped. */
static bool is_one_slip(const char *a, const char *b)
{
	while (*a && *a == *b) {
		a++;
		b++;
	}
	return (*a && text_equal(a + 1, b)) || (*b && text_equal(a, b + 1)) ||
	       (*a && *b &&
		(text_equal(a + 1, b + 1) ||
		 (a[0] == b[1] && a[1] == b[0] && text_equal(a + 2, b + 2))));
}

/* Without its version and extras. PyPI and crates.io take _ for -, and ignore case. */
static char *package_name(const char *word, const char *ecosystem)
{
	char *name = xstrndup(word, *word ? 1 + strcspn(word + 1, "@=<>~![;") : 0);

	for (char *at = name; *at; at++)
		*at = (char)(*at == '_' && !text_equal(ecosystem, "npm")
				     ? '-'
				     : tolower((unsigned char)*at));
	return name;
}

/* Returns the well-known name, to free, unless the given one is well known itself. */
static char *find_neighbour(const struct detectors *self, const char *ecosystem, const char *name)
{
	const struct entry_list *lists = &self->keys[KEY_PACKAGES];
	char *neighbour = NULL;

	for (size_t i = 0; i < lists->count; i++) {
		const char *at =
			text_equal(lists->items[i]->name, ecosystem) ? lists->items[i]->text : "";

		while (*(at += strspn(at, " \n"))) {
			scoped_free char *known = xstrndup(at, strcspn(at, " \n"));

			at += strlen(known);
			if (text_equal(known, name)) {
				free(neighbour);
				return NULL;
			}
			if (!neighbour && strlen(known) >= NAME_LENGTH_MIN &&
			    is_one_slip(known, name))
				neighbour = xstrdup(known);
		}
	}
	return neighbour;
}

void detect_lookalikes(struct detectors *self, const struct sight *sight,
		       const struct action *action)
{
	const struct key_entry *installer = detectors_match_command(self, KEY_INSTALLERS, action);

	for (size_t i = 1; installer && i < action->exec.argv.count && i < PACKAGES_LOOKED_AT;
	     i++) {
		const char *word = action->exec.argv.items[i];
		scoped_free char *name = package_name(word, installer->name);
		scoped_free char *known = *word == '-' || strstr(installer->text, word)
						  ? NULL
						  : find_neighbour(self, installer->name, name);
		scoped_buffer rule = { 0 };

		if (!known)
			continue;
		buffer_add(&rule, installer->text,
			   strlen(installer->text) - text_ends(installer->text, "*"));
		glob_add_literal(&rule, word);
		buffer_add_text(&rule, " *");
		detectors_raise(self,
				(struct alert){ "lookalike-package", .severity = SEVERITY_MEDIUM,
						.events = { sight->seq }, .rule_type = ACTION_EXEC,
						.rule = rule.data },
				name,
				"the package '%s' was asked for, which is one slip from the "
				"well-known '%s'",
				name, known);
	}
}
