/* The first half of validator.h: reads a document, links its references and looks for loops. */
#include "core/jsonschema/keywords.h"
#include "core/jsonschema/uri.h"
#include "core/jsonschema/validator.h"
#include "core/util/encoding.h"
#include "core/util/utf8.h"

/* Follows the token after the slash at *at, and moves past it. */
static json_t *follow_token(const json_t *value, const char **at, const char *end)
{
	scoped_buffer token = { 0 };
	const char *next = *at + 1;
	uint64_t index;

	for (; next < end && *next != '/'; next++) {
		if (*next == '~' && is_one_of(next[1], "01"))
			buffer_add_byte(&token, *++next == '0' ? '~' : '/');
		else
			buffer_add_byte(&token, *next);
	}
	*at = next;
	if (json_is_array(value) && text_number(buffer_text(&token), UINT32_MAX, &index))
		return json_array_get(value, index);
	return json_object_getn(value, buffer_text(&token), token.length);
}

/* A pointer may lead into an unknown keyword, which is only then read as a schema. */
static int follow_pointer(struct schema_reader *reader, struct schema_resource *resource,
			  const struct buffer *pointer, struct subschema **out, struct error *err)
{
	const char *at = buffer_text(pointer), *end = at + pointer->length;
	json_t *value = resource->root;

	while (at < end) {
		const struct subschema *passed =
			table_get(&reader->schema->subschemas, NUMBER_KEY(value));

		if (passed && json_is_object(value))
			resource = passed->resource;
		value = follow_token(value, &at, end);
		if (!value)
			return error_set(err, "the reference leads nowhere");
	}
	return keywords_read(reader, value, resource, out, err);
}

static int link_reference(struct schema_reader *reader, struct schema_reference reference,
			  struct error *err)
{
	struct subschema *from = reference.from;
	struct subschema **target = reference.is_dynamic ? &from->dynamic_ref : &from->ref;
	scoped_free char *uri = uri_resolve(from->resource->uri, reference.uri);
	struct schema_resource *resource = table_get(&reader->schema->resources, uri);
	const char *hash = strchr(reference.uri, '#');
	scoped_buffer fragment = { 0 };

	buffer_truncate(&reader->pointer, 0);
	buffer_add_text(&reader->pointer, reference.uri);
	if (!budget_spend(&reader->budget, strlen(uri) / BYTES_PER_STEP + strlen(reference.uri)))
		return error_set(err, "the schema is too large");
	if (!resource)
		return error_set(err,
				 "the reference is to a remote schema, which is never fetched");
	if (hash)
		decode_percent(&fragment, hash + 1, strlen(hash + 1));
	if (!fragment.length || *fragment.data == '/')
		return follow_pointer(reader, resource, &fragment, target, err);
	*target = table_get(&resource->anchors, fragment.data);
	if (!*target)
		return error_set(err, "the reference leads nowhere");
	if (reference.is_dynamic && table_has(&resource->dynamic_anchors, fragment.data)) {
		from->dynamic_anchor =
			json_string_value(json_object_get((*target)->source, "$dynamicAnchor"));
		reader->schema->is_dynamic = true;
	}
	return 0;
}

/* Follows the keywords that apply a subschema to the same value, on which a loop would never end.
 */
static int check_loops(struct subschema *schema, int depth, struct error *err)
{
	const struct schema_list *lists[] = { &schema->all_of, &schema->any_of, &schema->one_of,
					      &schema->dependent_schemas };
	struct subschema *singles[] = { schema->ref,
					schema->dynamic_anchor ? NULL : schema->dynamic_ref,
					schema->negated,
					schema->condition,
					schema->condition ? schema->then : NULL,
					schema->condition ? schema->otherwise : NULL };

	if (schema->loops == LOOPS_NONE)
		return 0;
	if (schema->loops == LOOPS_SEARCHING)
		return error_set(err, "its references form an endless loop");
	if (depth > SCHEMA_DEPTH_MAX)
		return error_set(err, "its references are nested too deeply");
	schema->loops = LOOPS_SEARCHING;
	for (size_t i = 0; i < ARRAY_SIZE(singles); i++)
		if (singles[i] && check_loops(singles[i], depth + 1, err) < 0)
			return -1;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		array_foreach(const struct schema_entry, entry, lists[i]->items, lists[i]->count)
			if (entry->schema && check_loops(entry->schema, depth + 1, err) < 0)
				return -1;
	schema->loops = LOOPS_NONE;
	return 0;
}

static int compile(struct schema_reader *reader, struct error *err)
{
	struct jsonschema *schema = reader->schema;

	if (keywords_read(reader, schema->document, NULL, &schema->root, err) < 0)
		return -1;
	for (size_t i = 0; i < reader->reference_count; i++)
		if (link_reference(reader, reader->references[i], err) < 0)
			return -1;
	buffer_truncate(&reader->pointer, 0);
	table_foreach(entry, &schema->subschemas)
		if (check_loops(entry->value, 0, err) < 0)
			return -1;
	return 0;
}

struct jsonschema *jsonschema_compile(json_t *document, struct error *err)
{
	struct schema_reader reader = { .schema = xcalloc(1, sizeof(struct jsonschema)) };

	reader.schema->document = json_incref(document);
	if (compile(&reader, err) < 0) {
		size_t length;

		pointer_shorten(&reader.pointer);
		if (reader.pointer.length)
			error_prepend(err, "%s", reader.pointer.data);
		length = strlen(err->message);
		err->message[length - utf8_unfinished(err->message, length)] = '\0';
		jsonschema_free(reader.schema);
		reader.schema = NULL;
	}
	free(reader.references);
	buffer_free(&reader.pointer);
	return reader.schema;
}

void jsonschema_free(struct jsonschema *schema)
{
	if (!schema)
		return;
	table_foreach(entry, &schema->subschemas)
		subschema_free(entry->value);
	table_foreach(entry, &schema->patterns)
		pattern_free(entry->value);
	table_foreach(entry, &schema->resources) {
		struct schema_resource *resource = entry->value;

		free(resource->uri);
		table_release(&resource->anchors);
		table_release(&resource->dynamic_anchors);
	}
	table_release(&schema->subschemas);
	table_release(&schema->patterns);
	table_release_values(&schema->resources);
	json_decref(schema->document);
	free(schema);
}
