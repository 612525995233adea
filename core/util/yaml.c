#include "core/util/yaml.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <yaml.h>

#include "core/util/file.h"
#include "core/util/table.h"

#define DOCUMENT_BYTES_MAX (1 << 20)
#define DOCUMENT_DEPTH_MAX 16
#define DOCUMENT_NODES_MAX 100000 /* Counted after aliases are expanded, like the next. */
#define DOCUMENT_TEXT_MAX (8 << 20)

struct yaml_reader {
	yaml_parser_t yaml;
	yaml_event_t event;
	const char *name, *text;
	size_t length, nodes, text_bytes;
	struct table anchors; /* Copies of the nodes that they name. */
};

void node_describe(const struct node *node, struct error *err, const char *format, ...)
{
	char text[sizeof(err->message)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	error_set(err, "%s:%d: %s", node->file, node->line, text);
}

static int syntax_error(const struct yaml_reader *parser, struct error *err)
{
	const yaml_parser_t *yaml = &parser->yaml;
	size_t line = yaml->problem_mark.line + 1, seen = 1;
	bool tab = false;

	if (yaml->error == YAML_READER_ERROR) {
		for (size_t i = 0; i < yaml->problem_offset && i < parser->length; i++)
			line += parser->text[i] == '\n';
		return error_set(err, "%s:%zu: %s; save the file as UTF-8", parser->name, line,
				 yaml->problem);
	}
	for (size_t i = 0; i < parser->length && seen <= line; i++) {
		tab |= seen == line && parser->text[i] == '\t';
		seen += parser->text[i] == '\n';
	}
	error_set(err, "%s:%zu: %s", parser->name, line, yaml->problem);
	if (tab)
		return error_hint(err, "YAML is indented with spaces, never tabs");
	if (memmem(parser->text, parser->length, "```", 3))
		return error_hint(err, "take out the ``` lines of Markdown");
	if (memmem(parser->text, parser->length, ":\xc2\xa0", 3))
		return error_hint(err, "a colon has a no-break space after it; type a plain one");
	if (yaml->context && strstr(yaml->context, "alias"))
		return error_hint(err, "put quotes around a value that starts with *");
	if (yaml->context && strstr(yaml->context, "tag"))
		return error_hint(err, "put quotes around a value that starts with !");
	return yaml->context ? error_hint(err, "%s", yaml->context) : -1;
}

static int advance(struct yaml_reader *parser, struct error *err)
{
	yaml_event_delete(&parser->event);
	return yaml_parser_parse(&parser->yaml, &parser->event) ? 0 : syntax_error(parser, err);
}

static int check_limits(struct yaml_reader *parser, const struct node *node, int depth,
			struct error *err)
{
	parser->text_bytes += node->text ? strlen(node->text) : 0;
	if (depth > DOCUMENT_DEPTH_MAX)
		return node_error(node, err, "nested more than %d deep", DOCUMENT_DEPTH_MAX);
	if (++parser->nodes > DOCUMENT_NODES_MAX || parser->text_bytes > DOCUMENT_TEXT_MAX)
		return node_error(node, err, "more than %d values or %d MiB, counting aliases",
				  DOCUMENT_NODES_MAX, DOCUMENT_TEXT_MAX >> 20);
	return 0;
}

static int copy_value(struct yaml_reader *parser, struct node *to, const struct node *from,
		      int depth, struct error *err)
{
	to->kind = from->kind;
	to->text = xstrdup_or_null(from->text);
	if (check_limits(parser, to, depth, err) < 0)
		return -1;
	for (size_t i = 0; i < from->count; i++) {
		struct node *item = array_push(to->items, to->count);

		item->file = to->file;
		item->line = from->items[i].line;
		item->key = xstrdup_or_null(from->items[i].key);
		parser->text_bytes += item->key ? strlen(item->key) : 0;
		if (copy_value(parser, item, &from->items[i], depth + 1, err) < 0)
			return -1;
	}
	return 0;
}

static void free_anchor(void *node)
{
	if (node)
		yaml_file_free(node);
	free(node);
}

static int read_scalar(const struct yaml_reader *parser, struct node *node, struct error *err)
{
	static const char *const nulls[] = { "", "null", "Null", "NULL", NULL };
	const yaml_event_t *event = &parser->event;
	const char *text = (const char *)event->data.scalar.value;

	if (event->data.scalar.tag)
		return node_error(node, err, "put quotes around a value that starts with !");
	if (strlen(text) != event->data.scalar.length)
		return node_error(node, err, "a value holds a NUL character");
	if (event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && text_index(nulls, text) >= 0)
		return 0;
	node->kind = NODE_SCALAR;
	node->text = xstrdup(text);
	return 0;
}

static int read_value(struct yaml_reader *, struct node *, int depth, struct error *);

static int read_items(struct yaml_reader *parser, struct node *node, int depth, struct error *err)
{
	scoped_table keys = { 0 };
	const yaml_event_t *event = &parser->event;

	while (advance(parser, err) == 0) {
		struct node *item;

		if (event->type == YAML_SEQUENCE_END_EVENT || event->type == YAML_MAPPING_END_EVENT)
			return 0;
		item = array_push(node->items, node->count);
		item->file = node->file;
		item->line = (int)event->start_mark.line + 1;
		if (node->kind == NODE_MAP) {
			if (event->type != YAML_SCALAR_EVENT)
				return node_error(item, err, "a key must be plain text");
			item->key = xstrdup((const char *)event->data.scalar.value);
			if (table_put(&keys, item->key, item->key))
				return node_error(item, err, "duplicate key '%s'; merge the two",
						  item->key);
			if (advance(parser, err) < 0)
				return -1;
		}
		if (read_value(parser, item, depth + 1, err) < 0)
			return -1;
	}
	return -1;
}

static int read_value(struct yaml_reader *parser, struct node *node, int depth, struct error *err)
{
	/* Every kind of event that starts a value has its anchor first. */
	scoped_free char *anchor = xstrdup_or_null((const char *)parser->event.data.alias.anchor);
	struct node *named;

	if (parser->event.type == YAML_ALIAS_EVENT) {
		named = anchor ? table_get(&parser->anchors, anchor) : NULL;
		if (!named)
			return node_error(
				node, err,
				"unknown alias; put quotes around a value that starts with *");
		return copy_value(parser, node, named, depth, err);
	}
	if (parser->event.type != YAML_SCALAR_EVENT)
		node->kind = parser->event.type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
	else if (read_scalar(parser, node, err) < 0)
		return -1;
	if (check_limits(parser, node, depth, err) < 0 ||
	    (node->kind >= NODE_LIST && read_items(parser, node, depth, err) < 0))
		return -1;
	if (!anchor)
		return 0;
	named = xcalloc(1, sizeof(*named));
	named->file = node->file;
	named->line = node->line;
	free_anchor(table_put(&parser->anchors, anchor, named));
	return copy_value(parser, named, node, depth, err);
}

static int read_stream(struct yaml_reader *parser, struct node *root, struct error *err)
{
	while (advance(parser, err) == 0) {
		struct node next = { .file = root->file };

		if (parser->event.type == YAML_STREAM_END_EVENT)
			return 0;
		if (parser->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		if (advance(parser, err) < 0)
			return -1;
		next.line = (int)parser->event.start_mark.line + 1;
		if (root->kind == NODE_NULL) {
			*root = next;
			if (read_value(parser, root, 0, err) < 0)
				return -1;
		} else if (parser->event.type != YAML_SCALAR_EVENT ||
			   parser->event.data.scalar.length) {
			return node_error(&next, err,
					  "a second document; remove the --- before it");
		}
	}
	return -1;
}

int yaml_file_parse(struct node *root, const char *name, const char *text, size_t length,
		    struct error *err)
{
	struct yaml_reader parser = { .name = name, .text = text, .length = length };
	int result;

	*root = (struct node){ .file = name, .line = 1 };
	if (!yaml_parser_initialize(&parser.yaml))
		abort();
	yaml_parser_set_input_string(&parser.yaml, (const unsigned char *)text, length);
	result = read_stream(&parser, root, err);
	yaml_event_delete(&parser.event);
	yaml_parser_delete(&parser.yaml);
	table_free(&parser.anchors, free_anchor);
	if (result < 0)
		yaml_file_free(root);
	return result;
}

int yaml_file_read(struct buffer *text, const char *path, struct error *err)
{
	if (file_read(AT_FDCWD, path, text, DOCUMENT_BYTES_MAX) == 0)
		return 0;
	if (errno == EFBIG)
		return error_set(err, "%s: larger than %d MiB", path, DOCUMENT_BYTES_MAX >> 20);
	return error_errno(err, "read %s", path);
}

int yaml_file_load(struct node *root, const char *path, struct error *err)
{
	scoped_buffer text = { 0 };

	return yaml_file_read(&text, path, err) < 0
		       ? -1
		       : yaml_file_parse(root, path, buffer_text(&text), text.length, err);
}

void yaml_file_free(struct node *root)
{
	for (size_t i = 0; i < root->count; i++)
		yaml_file_free(&root->items[i]);
	free(root->items);
	free(root->key);
	free(root->text);
	*root = (struct node){ 0 };
}

const struct node *node_get(const struct node *map, const char *key)
{
	for (size_t i = 0; map && i < map->count; i++)
		if (text_equal(map->items[i].key, key))
			return &map->items[i];
	return NULL;
}

int node_expect(const struct node *node, enum node_kind kind, struct error *err)
{
	static const char *const names[] = {
		[NODE_NULL] = "nothing",
		[NODE_SCALAR] = "a single value",
		[NODE_LIST] = "a list, like [a, b]",
		[NODE_MAP] = "keys with values, like 'key: value'",
	};

	if (node->kind == kind || (node->kind == NODE_NULL && kind != NODE_SCALAR))
		return 0;
	if (node->key)
		return node_error(node, err, "'%s' needs %s", node->key, names[kind]);
	return node_error(node, err, "expected %s", names[kind]);
}

static int add_choices(const char *const *choices, struct error *err)
{
	scoped_buffer text = { 0 };

	for (size_t i = 0; choices[i]; i++)
		buffer_printf(&text, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
	return error_hint(err, "use %s", buffer_text(&text));
}

int node_expect_keys(const struct node *node, const char *const *keys, struct error *err)
{
	if (node_expect(node, NODE_MAP, err) < 0)
		return -1;
	for (size_t i = 0; i < node->count; i++) {
		if (text_index(keys, node->items[i].key) < 0) {
			node_error(&node->items[i], err, "unknown key '%s'", node->items[i].key);
			for (size_t j = 0; keys[j]; j++)
				if (strcasecmp(keys[j], node->items[i].key) == 0)
					return error_hint(err, "keys are in lower case: %s",
							  keys[j]);
			return add_choices(keys, err);
		}
	}
	return 0;
}

int node_choice(const struct node *node, const char *const *choices, struct error *err)
{
	if (node_expect(node, NODE_SCALAR, err) < 0)
		return add_choices(choices, err);
	for (int i = 0; choices[i]; i++)
		if (strcasecmp(node->text, choices[i]) == 0)
			return i;
	node_error(node, err, "unknown value '%s'", node->text);
	return add_choices(choices, err);
}

int node_expect_scalars(const struct node *node, struct error *err)
{
	if (node_expect(node, NODE_LIST, err) < 0)
		return -1;
	for (size_t i = 0; i < node->count; i++)
		if (node_expect(&node->items[i], NODE_SCALAR, err) < 0)
			return -1;
	return 0;
}

int node_expect_version(const struct node *root, struct error *err)
{
	const struct node *version = node_get(root, "version");

	if (version && !text_equal(version->text, "1"))
		return node_error(version, err, "this release reads only version 1");
	return 0;
}
