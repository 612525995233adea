#include "tui/config/theme.h"

#include <strings.h>

#include "core/store/directories.h"
#include "core/util/path.h"
#include "core/util/yaml.h"

#define EXTENDS_MAX 8

static const char *const look_names[] = {
	"text",		  "faint",
	"strong",	  "border",
	"focus",	  "selected",
	"header",	  "key",
	"allowed",	  "denied",
	"waiting",	  "prompt",
	"warning",	  "added",
	"removed",	  "added_word",
	"removed_word",	  "hunk",
	"match",	  "escape",
	"syntax_keyword", "syntax_string",
	"syntax_comment", "syntax_constant",
	"syntax_name",	  NULL,
};
static const char *const border_names[] = { "light", "rounded", "heavy", "double", "ascii", NULL };

static int index_of(const char *const *list, const char *word)
{
	for (int i = 0; list[i]; i++)
		if (strcasecmp(list[i], word) == 0)
			return i;
	return -1;
}

static bool parse_colour(uint32_t *colour, const char *word)
{
	static const char *const names[] = { "black",	"red",	"green", "yellow", "blue",
					     "magenta", "cyan", "white", NULL };
	bool bright = strncasecmp(word, "bright-", 7) == 0;
	int named = index_of(names, word + (bright ? 7 : 0));
	uint64_t number;

	if (named >= 0)
		*colour = COLOUR_INDEXED | (uint32_t)(named + 8 * bright);
	else if (text_number(word, 255, &number))
		*colour = COLOUR_INDEXED | (uint32_t)number;
	else if (*word == '#' && strlen(word) == 7 &&
		 strspn(word + 1, "0123456789abcdefABCDEF") == 6)
		*colour = COLOUR_RGB | (uint32_t)strtoul(word + 1, NULL, 16);
	else
		return strcasecmp(word, "default") == 0;
	return true;
}

/* Parses a style such as "bold red on #202020". */
static int read_style(struct style *style, const struct node *role, struct error *err)
{
	static const char *const attributes[] = { "bold",      "dim",	  "italic",
						  "underline", "reverse", NULL };
	scoped_strlist words = { 0 };
	bool behind = false;

	*style = (struct style){ 0 };
	if (role->kind == NODE_NULL)
		return node_error(role, err,
				  "%s has no style; put quotes around a style that has a #",
				  role->key);
	if (node_expect(role, NODE_SCALAR, err) < 0)
		return -1;
	strlist_split(&words, role->text, " \t");
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];
		int attribute = behind ? -1 : index_of(attributes, word);

		if (attribute >= 0)
			style->attributes |= (uint8_t)(1 << attribute);
		else if (strcasecmp(word, "on") != 0 &&
			 !parse_colour(behind ? &style->background : &style->foreground, word))
			return node_error(
				role, err,
				"'%s' is not a colour or attribute; an example of a style is "
				"\"bold red on #202020\"",
				word);
		behind = strcasecmp(word, "on") == 0;
	}
	return behind ? node_error(role, err,
				   "'on' needs a colour after it; put quotes around a style "
				   "that has a #")
		      : 0;
}

/* A user's theme that extends its own name extends the shipped theme of that name. */
static char *locate(const char *name, const char *from, struct error *err)
{
	scoped_free char *settings = directory_settings(err);
	scoped_free char *shipped = settings ? directory_shipped("themes", err) : NULL;
	scoped_free char *directory = path_parent(from ? from : "");
	char *path;

	if (!shipped)
		return NULL;
	if (strchr(name, '/'))
		return *name == '/' ? xstrdup(name) : path_join(directory, name);
	path = xasprintf("%s/themes/%s.yaml", settings, name);
	if (access(path, F_OK) == 0 && !text_equal(path, from))
		return path;
	free(path);
	path = xasprintf("%s/%s.yaml", shipped, name);
	if (access(path, F_OK) == 0)
		return path;
	free(path);
	error_set(err,
		  "there is no theme '%s'; the shipped ones are dark, light, high-contrast, "
		  "monochrome and large-room, and yours go in %s/themes",
		  name, settings);
	return NULL;
}

static int load_file(struct theme *theme, const char *path, int depth, struct error *err);

static int load_base(struct theme *theme, const struct node *extends, int depth, struct error *err)
{
	scoped_free char *path = NULL;
	struct error why;

	if (node_expect(extends, NODE_SCALAR, err) < 0)
		return -1;
	if (depth == EXTENDS_MAX)
		return node_error(extends, err,
				  "themes extend each other in a cycle, or more than %d deep",
				  EXTENDS_MAX);
	path = locate(extends->text, extends->file, &why);
	return path ? load_file(theme, path, depth + 1, err)
		    : node_error(extends, err, "%s", why.message);
}

static int load_file(struct theme *theme, const char *path, int depth, struct error *err)
{
	static const char *const keys[] = { "version", "extends", "borders",
					    "spacing", "roles",	  NULL };
	static const char *const spacings[] = { "compact", "roomy", NULL };
	scoped_yaml_file root = { 0 };
	const struct node *node;
	int choice;

	if (yaml_file_load(&root, path, err) < 0 || node_expect_keys(&root, keys, err) < 0 ||
	    node_expect_version(&root, err) < 0)
		return -1;
	if ((node = node_get(&root, "extends")) && load_base(theme, node, depth, err) < 0)
		return -1;
	if ((node = node_get(&root, "borders"))) {
		if ((choice = node_choice(node, border_names, err)) < 0)
			return -1;
		theme->borders = (enum borders)choice;
	}
	if ((node = node_get(&root, "spacing"))) {
		if ((choice = node_choice(node, spacings, err)) < 0)
			return -1;
		theme->roomy = choice;
	}
	if ((node = node_get(&root, "roles")) && node_expect_keys(node, look_names, err) < 0)
		return -1;
	for (size_t i = 0; node && i < node->count; i++)
		if (read_style(&theme->looks[index_of(look_names, node->items[i].key)],
			       &node->items[i], err) < 0)
			return -1;
	return 0;
}

int theme_load(struct theme *theme, const char *name, struct error *err)
{
	scoped_free char *path = locate(name, NULL, err);

	return path ? load_file(theme, path, 0, err) : -1;
}

enum look theme_syntax_look(const struct theme *theme, enum syntax_class class, enum look plain)
{
	enum look look = (enum look)(LOOK_SYNTAX_KEYWORD + (int)class - SYNTAX_KEYWORD);

	return class != SYNTAX_PLAIN && theme->looks[look].foreground ? look : plain;
}

bool theme_has_syntax(const struct theme *theme)
{
	for (int look = LOOK_SYNTAX_KEYWORD; look <= LOOK_SYNTAX_NAME; look++)
		if (theme->looks[look].foreground)
			return true;
	return false;
}
