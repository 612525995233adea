#include "core/setup/settings_scrub.h"

#include "core/secrets/scrub.h"

struct settings_scrubber {
	const char *path;
	struct secret_scanner *scanner;
	struct carried *carried;
};

static bool is_table_of_secrets(const char *name)
{
	static const char *const endings[] = { "auth",	  "auths",	"credentials", "headers",
					       "token",	  "tokens",	"secrets",     "passwords",
					       "cookies", "http-basic", NULL };

	return name && text_ends_any(name, endings);
}

/* Only the end of a name such as "//auth.example.org/:username" says what the value is. */
static bool names_login(const char *name)
{
	return name && scrub_is_about_logins(strrchr(name, ':') ?: name);
}

/* <add key="password" value="..."/> has its name in another attribute. */
static bool is_named_by_attribute(const struct settings_node *node,
				  const struct settings_node *parent)
{
	if (!text_equal(node->name, "value"))
		return false;
	settings_foreach(item, parent) {
		if (!item->is_attribute)
			break;
		if (item != node && names_login(item->value))
			return true;
	}
	return false;
}

static void report(const struct settings_scrubber *self, const struct settings_node *node,
		   const char *part)
{
	scoped_buffer what = { 0 };

	buffer_add_text(&what, part);
	scrub_urls(&what, node->key);
	scrub_secrets(self->scanner, &what);
	CARRY(self->carried, CARRIED_LEFT_OUT, .what = buffer_text(&what), .from = self->path,
	      .why = "it may be a secret",
	      .step = "to use a secret, list it under credentials in a profile");
}

static void scrub_value(const struct settings_scrubber *self, struct settings_node *node,
			bool is_login)
{
	static const char *const harmless[] = {
		"", "true", "false", "True", "False", "null", NULL
	};
	scoped_buffer clean = { 0 };

	if (node->is_safe || text_index(harmless, node->value) >= 0)
		return;
	scrub_urls(&clean, node->value);
	if (is_login || scrub_secrets(self->scanner, &clean)) {
		node->is_removed = true;
		report(self, node, "");
	} else if (!text_equal(clean.data, node->value)) {
		settings_set(node, clean.data);
		report(self, node, "the login of ");
	}
}

static void scrub_items(const struct settings_scrubber *self, struct settings_node *parent,
			bool are_logins)
{
	settings_foreach(item, parent) {
		if (item->name && strstr(item->name, "://")) {
			struct buffer name = { 0 };

			scrub_urls(&name, item->name);
			free(item->name);
			item->name = buffer_take(&name);
		}
		if (item->value)
			scrub_value(self, item,
				    are_logins || names_login(item->name) ||
					    is_named_by_attribute(item, parent));
		if (item->is_safe)
			continue;
		scrub_items(self, item,
			    are_logins || is_table_of_secrets(item->name) ||
				    (item->kind == SETTINGS_LIST && names_login(item->name)));
	}
}

/* A netrc entry without a password is of no use, and its login may be a token. */
static void remove_lone_logins(struct settings_node *root)
{
	settings_foreach(machine, root) {
		bool has_password = false;

		settings_foreach(item, machine)
			has_password |= text_equal(item->name, "password") && item->is_safe;
		machine->is_removed = !has_password;
	}
}

void settings_scrub(struct settings_file *file, const char *path, struct secret_scanner *scanner,
		    struct carried *carried)
{
	scrub_items(&(struct settings_scrubber){ path, scanner, carried }, &file->root, false);
	if (file->format == SETTINGS_NETRC)
		remove_lone_logins(&file->root);
}
