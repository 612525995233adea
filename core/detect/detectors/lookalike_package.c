/* Detects typosquatting: the installation of a package whose name is one edit from a well-known
 * one. */
#include <ctype.h>
#include <string.h>

#include "core/detect/detector.h"

/* A shorter well-known name is one edit away from too many legitimate packages. */
#define NAME_LENGTH_MIN 5
#define PACKAGES_MAX 256

/* Whether one insertion, deletion, substitution or transposition turns a into b. */
static bool is_one_edit(const char *a, const char *b)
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

/* Strips the version and extras. PyPI and crates.io treat _ as -, and ignore case. */
static char *package_name(const char *word, const char *ecosystem)
{
	char *name = xstrndup(word, *word ? 1 + strcspn(word + 1, "@=<>~![;") : 0);

	for (char *at = name; *at; at++)
		*at = (char)(*at == '_' && !text_equal(ecosystem, "npm")
				     ? '-'
				     : tolower((unsigned char)*at));
	return name;
}

/* Returns a similar well-known name, to free, or NULL if `name` is well known itself. */
static char *find_similar(const struct observation *seen, const char *ecosystem, const char *name)
{
	const struct entry_list *lists = &seen->criteria->keys[KEY_PACKAGES];
	char *similar = NULL;

	for (size_t i = 0; i < lists->count; i++) {
		const char *at =
			text_equal(lists->items[i]->name, ecosystem) ? lists->items[i]->text : "";

		while (*(at += strspn(at, " \n"))) {
			scoped_free char *known = xstrndup(at, strcspn(at, " \n"));

			at += strlen(known);
			if (text_equal(known, name)) {
				free(similar);
				return NULL;
			}
			if (!similar && strlen(known) >= NAME_LENGTH_MIN &&
			    is_one_edit(known, name))
				similar = xstrdup(known);
		}
	}
	return similar;
}

static void on_exec(void *state UNUSED, const struct observation *seen)
{
	const struct action *action = &seen->event->action;
	const struct key_entry *installer =
		criteria_match_command(seen->criteria, KEY_INSTALLERS, action);

	for (size_t i = 1; installer && i < action->exec.argv.count && i < PACKAGES_MAX; i++) {
		const char *word = action->exec.argv.items[i];
		scoped_free char *name = package_name(word, installer->name);
		scoped_free char *known = *word == '-' || strstr(installer->text, word)
						  ? NULL
						  : find_similar(seen, installer->name, name);
		scoped_buffer rule = { 0 };

		if (!known)
			continue;
		buffer_add(&rule, installer->text,
			   strlen(installer->text) - text_ends(installer->text, "*"));
		glob_add_literal(&rule, word);
		buffer_add_text(&rule, " *");
		detector_raise(seen,
			       (struct alert){ .severity = SEVERITY_MEDIUM,
					       .events = { seen->seq },
					       .rule_type = ACTION_EXEC,
					       .rule = rule.data },
			       name,
			       "the package '%s' was asked for, which is one typo from the "
			       "well-known '%s'",
			       name, known);
	}
}

const struct detector lookalike_package_detector = {
	.why = "Attackers publish packages under such names, and installing one runs its code.",
	.on[EVENT_EXEC] = on_exec,
};
