/* YAML, through libyaml. Unlike util/yaml.h, it keeps whether a scalar has quotes. */
#include <yaml.h>

#include "core/setup/settings_formats.h"

#define EXPANDED_BYTES_MAX (8 << 20) /* Aliases are expanded, so a small file can be huge. */
#define NODE_BYTES 64

struct yaml_reader {
	yaml_document_t document;
	size_t bytes;
	const char *name;
	struct error *err;
};

static int refuse(const struct yaml_reader *self, const yaml_node_t *at, const char *problem)
{
	return error_set(self->err, "%s:%zu: %s", self->name, at->start_mark.line + 1, problem);
}

static int read_node(struct yaml_reader *self, struct settings_node *node, const yaml_node_t *from,
		     int depth)
{
	self->bytes += NODE_BYTES + (node->name ? strlen(node->name) : 0);
	if (depth > SETTINGS_DEPTH_MAX || self->bytes > EXPANDED_BYTES_MAX)
		return refuse(self, from, "it is nested too deeply, or has too many aliases");
	if (from->type == YAML_SCALAR_NODE) {
		self->bytes += from->data.scalar.length;
		node->value = xstrdup((const char *)from->data.scalar.value);
		node->is_bare = from->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
		return 0;
	}
	if (from->type == YAML_SEQUENCE_NODE) {
		node->kind = SETTINGS_LIST;
		for (const yaml_node_item_t *item = from->data.sequence.items.start;
		     item < from->data.sequence.items.top; item++)
			if (read_node(self, settings_add(node, SETTINGS_VALUE, NULL, NULL),
				      yaml_document_get_node(&self->document, *item),
				      depth + 1) < 0)
				return -1;
		return 0;
	}
	node->kind = SETTINGS_TABLE;
	for (const yaml_node_pair_t *pair = from->data.mapping.pairs.start;
	     pair < from->data.mapping.pairs.top; pair++) {
		const yaml_node_t *key = yaml_document_get_node(&self->document, pair->key);

		if (key->type != YAML_SCALAR_NODE)
			return refuse(self, key, "a key has to be text");
		if (read_node(self,
			      settings_add(node, SETTINGS_VALUE,
					   (const char *)key->data.scalar.value, NULL),
			      yaml_document_get_node(&self->document, pair->value), depth + 1) < 0)
			return -1;
	}
	return 0;
}

int settings_read_yaml(struct settings_node *root, const char *name, const char *text,
		       struct error *err)
{
	struct yaml_reader self = { .name = name, .err = err };
	scoped(yaml_parser_delete) yaml_parser_t parser = { 0 };
	const yaml_node_t *top;
	int result;

	yaml_parser_initialize(&parser);
	yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
	if (!yaml_parser_load(&parser, &self.document))
		return error_set(err, "%s:%zu: it is not YAML: %s", name,
				 parser.problem_mark.line + 1, parser.problem ?: "it is too large");
	top = yaml_document_get_root_node(&self.document);
	if (!top || (top->type == YAML_SCALAR_NODE && !top->data.scalar.length))
		result = 0;
	else if (top->type == YAML_SCALAR_NODE)
		result = refuse(&self, top, "it has no 'key: value' pairs");
	else
		result = read_node(&self, root, top, 0);
	yaml_document_delete(&self.document);
	return result;
}

static int add_node(yaml_document_t *document, const struct settings_node *node)
{
	int id;

	if (node->kind == SETTINGS_VALUE)
		return yaml_document_add_scalar(document, NULL, (yaml_char_t *)node->value, -1,
						node->is_bare ? YAML_PLAIN_SCALAR_STYLE
							      : YAML_DOUBLE_QUOTED_SCALAR_STYLE);
	id = node->kind == SETTINGS_LIST
		     ? yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE)
		     : yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
	settings_foreach(item, node) {
		int value = add_node(document, item);

		if (value && item->name)
			yaml_document_append_mapping_pair(
				document, id,
				yaml_document_add_scalar(document, NULL, (yaml_char_t *)item->name,
							 -1, YAML_ANY_SCALAR_STYLE),
				value);
		else if (value)
			yaml_document_append_sequence_item(document, id, value);
	}
	return id;
}

static int on_output(void *out, unsigned char *data, size_t length)
{
	buffer_add(out, data, length);
	return 1;
}

void settings_write_yaml(struct buffer *out, const struct settings_node *root)
{
	scoped(yaml_emitter_delete) yaml_emitter_t emitter = { 0 };
	yaml_document_t document;

	yaml_emitter_initialize(&emitter);
	yaml_emitter_set_output(&emitter, on_output, out);
	yaml_emitter_set_unicode(&emitter, 1);
	yaml_emitter_set_width(&emitter, -1);
	yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1);
	add_node(&document, root);
	yaml_emitter_dump(&emitter, &document); /* It frees the document. */
	yaml_emitter_flush(&emitter);
}
